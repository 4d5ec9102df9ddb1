// A member's call waits in Postgres until an admin decides, in this process or in any other.
import {
  Body,
  ConflictException,
  Controller,
  ForbiddenException,
  Get,
  Module,
  NotFoundException,
  Param,
  ParseBoolPipe,
  Post,
  UseGuards,
} from '@nestjs/common';
import { JournalError } from 'toolbind';
import { NestDispatcher, ToolbindModule } from 'toolbind/nestjs';
import { PostgresJournal } from 'toolbind/postgres';
import {
  type Account,
  CurrentUser,
  JwtGuard,
  JwtStrategy,
  Roles,
  RolesGuard,
  tokenOf,
} from './auth';
import { Database } from './database';
import { NotesController } from './notes.controller';

@Controller('approvals')
@UseGuards(JwtGuard, RolesGuard)
export class ApprovalsController {
  constructor(private readonly dispatcher: NestDispatcher) {}

  @Roles('admin')
  @Get()
  waiting() {
    return this.dispatcher.calls.list({ status: 'pending' });
  }

  @Roles('admin')
  @Post(':ref')
  async decide(
    @Param('ref') ref: string,
    @Body('yes', ParseBoolPipe) yes: boolean,
    @CurrentUser() me: Account,
  ) {
    const call = await this.dispatcher.calls.get(ref);
    if (!call) throw new NotFoundException();
    const id = Number(call.principal);
    if (id === me.id) throw new ForbiddenException('Another admin must decide.');
    if (call.status === 'pending') {
      await this.dispatcher.calls.decide(ref, yes, { by: me.id }).catch((error) => {
        // Of two decisions at once, the first stands.
        throw error instanceof JournalError ? new ConflictException(error.message) : error;
      });
    }

    // The requester's token was never stored, and may have expired. This one is for the resume alone.
    const requester = { user: { id }, headers: { authorization: `Bearer ${tokenOf(id, 60)}` } };
    const results = await this.dispatcher.forRequest(requester).resume(ref);
    return results.map(({ name, status }) => ({ name, status }));
  }
}

@Module({ providers: [Database], exports: [Database] })
class DatabaseModule {}

@Module({
  imports: [
    DatabaseModule,
    ToolbindModule.forRootAsync({
      imports: [DatabaseModule],
      inject: [Database],
      async useFactory({ pool }: Database) {
        const journal = new PostgresJournal(pool);
        await journal.createTables();
        return {
          journal,
          principal: (request) => request.user.id,
          authorize: ({ name }) => name !== 'deleteNote' || { ask: 'An admin must agree.' },
        };
      },
    }),
  ],
  controllers: [NotesController, ApprovalsController],
  providers: [JwtStrategy],
})
export class SupervisedModule {}
