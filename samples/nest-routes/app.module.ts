import { type MiddlewareConsumer, Module, ValidationPipe } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_INTERCEPTOR, APP_PIPE } from '@nestjs/core';
import { ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { ToolbindModule } from 'toolbind/nestjs';
import { JwtStrategy, requireApiKey } from './auth';
import { Database } from './database';
import { NotesController } from './notes.controller';
import { ReportsController } from './reports.controller';
import { ConflictFilter, RedactCards } from './responses';
import { UsersController } from './users.controller';

@Module({
  imports: [
    // The controllers' @Tool methods become tools.
    ToolbindModule.forRoot(),
    ThrottlerModule.forRoot([{ ttl: 600_000, limit: 1000 }]),
  ],
  controllers: [UsersController, NotesController, ReportsController],
  providers: [
    Database,
    JwtStrategy,
    { provide: APP_GUARD, useClass: ThrottlerGuard },
    { provide: APP_PIPE, useValue: new ValidationPipe({ whitelist: true, transform: true }) },
    { provide: APP_INTERCEPTOR, useClass: RedactCards },
    { provide: APP_FILTER, useClass: ConflictFilter },
  ],
})
export class AppModule {
  configure(consumer: MiddlewareConsumer) {
    consumer.apply(requireApiKey).forRoutes(ReportsController);
  }
}
