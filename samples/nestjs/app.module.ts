import { Module } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { ToolbindModule } from 'toolbind/nestjs';
import { AuthGuard, type UserRequest } from './auth';
import { BasketService, BasketStore } from './basket.service';
import { ChatController } from './chat.controller';

@Module({
  imports: [
    ToolbindModule.forRoot({
      principal: (request: UserRequest) => request.user.name,
      timeoutMs: 30_000,
    }),
  ],
  controllers: [ChatController],
  providers: [BasketService, BasketStore, { provide: APP_GUARD, useClass: AuthGuard }],
})
export class AppModule {}
