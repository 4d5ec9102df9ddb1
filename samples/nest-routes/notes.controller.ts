import {
  Body,
  Controller,
  DefaultValuePipe,
  Delete,
  Get,
  HttpCode,
  Param,
  ParseEnumPipe,
  ParseIntPipe,
  Patch,
  Post,
  Query,
  UseGuards,
} from '@nestjs/common';
import { ApiProperty } from '@nestjs/swagger';
import { IsEnum, IsOptional, IsString, MaxLength } from 'class-validator';
import { Tool } from 'toolbind';
import { type Account, CurrentUser, JwtGuard, OwnerGuard } from './auth';
import { Database } from './database';

enum Status {
  Open = 'open',
  Done = 'done',
}

class NoteDto {
  @ApiProperty({ description: 'What the note says.' })
  @IsString()
  @MaxLength(40)
  text!: string;

  @IsOptional()
  @IsEnum(Status)
  status?: Status;
}

@Controller('notes')
@UseGuards(JwtGuard)
export class NotesController {
  constructor(private readonly database: Database) {}

  @Tool("Lists the user's notes.")
  @Get()
  listNotes(
    @CurrentUser() me: Account,
    @Query('status', new ParseEnumPipe(Status, { optional: true })) status: Status | undefined,
    @Query('limit', new DefaultValuePipe(20), ParseIntPipe) limit: number,
  ) {
    const sql =
      'SELECT * FROM notes WHERE owner = $1 AND status = coalesce($2, status) ORDER BY id LIMIT $3';
    return this.database.query(sql, me.id, status, limit);
  }

  @Tool('Shows one note.')
  @UseGuards(OwnerGuard)
  @Get(':id')
  showNote(@Param('id', ParseIntPipe) id: number) {
    return this.one('SELECT * FROM notes WHERE id = $1', id);
  }

  @Tool('Adds a note.')
  @Post()
  addNote(@CurrentUser() me: Account, @Body() { text, status = Status.Open }: NoteDto) {
    const sql = 'INSERT INTO notes (owner, text, status) VALUES ($1, $2, $3) RETURNING *';
    return this.one(sql, me.id, text, status);
  }

  @Tool('Changes a note.')
  @UseGuards(OwnerGuard)
  @Patch(':id')
  changeNote(@Param('id', ParseIntPipe) id: number, @Body() { text, status }: NoteDto) {
    const sql =
      'UPDATE notes SET text = $2, status = coalesce($3, status) WHERE id = $1 RETURNING *';
    return this.one(sql, id, text, status);
  }

  @Tool('Deletes a note.')
  @UseGuards(OwnerGuard)
  @Delete(':id')
  @HttpCode(204)
  async deleteNote(@Param('id', ParseIntPipe) id: number) {
    await this.database.query('DELETE FROM notes WHERE id = $1', id);
  }

  private async one(sql: string, ...values: unknown[]) {
    return (await this.database.query(sql, ...values))[0];
  }
}
