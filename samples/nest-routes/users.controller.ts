import {
  Body,
  ClassSerializerInterceptor,
  Controller,
  Delete,
  Get,
  NotFoundException,
  Param,
  ParseIntPipe,
  Patch,
  SerializeOptions,
  UseGuards,
  UseInterceptors,
} from '@nestjs/common';
import { Exclude, Expose, Transform } from 'class-transformer';
import { IsString, Length } from 'class-validator';
import { Tool } from 'toolbind';
import { type Account, CurrentUser, JwtGuard, Roles, RolesGuard } from './auth';
import { Database } from './database';

class User {
  @Expose({ groups: ['private'] }) email!: string;
  @Exclude() password!: string;
}

class RenameDto {
  @Transform(({ value }) => String(value).trim())
  @IsString()
  @Length(3, 20)
  name!: string;
}

@Controller('users')
@UseGuards(JwtGuard, RolesGuard)
@UseInterceptors(ClassSerializerInterceptor)
export class UsersController {
  constructor(private readonly database: Database) {}

  @Tool('Shows the signed-in user.')
  @Get('me')
  @SerializeOptions({ groups: ['private'] })
  showMe(@CurrentUser() me: Account) {
    return this.one('SELECT * FROM users WHERE id = $1', me.id);
  }

  @Tool('Shows the user with this name.')
  @Get(':name')
  showUser(@Param('name') name: string) {
    return this.one('SELECT * FROM users WHERE name = $1', name);
  }

  @Tool('Gives a user another name.')
  @Roles('admin')
  @Patch(':id')
  renameUser(@Param('id', ParseIntPipe) id: number, @Body() { name }: RenameDto) {
    return this.one('UPDATE users SET name = $2 WHERE id = $1 RETURNING *', id, name);
  }

  @Tool({ description: 'Deletes a user and their notes.', approval: true })
  @Roles('admin')
  @Delete(':id')
  deleteUser(@Param('id', ParseIntPipe) id: number) {
    return this.one('DELETE FROM users WHERE id = $1 RETURNING *', id);
  }

  private async one(sql: string, ...values: unknown[]) {
    const [row] = await this.database.query<object>(sql, ...values);
    if (!row) throw new NotFoundException('There is no such user.');
    return Object.assign(new User(), row);
  }
}
