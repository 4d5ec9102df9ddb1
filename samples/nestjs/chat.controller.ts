import { Body, Controller, Post, Req } from '@nestjs/common';
import { formats } from 'toolbind';
import { NestDispatcher } from 'toolbind/nestjs';
import type { UserRequest } from './auth';
import { scriptedModel } from './scripted-model';

@Controller('chat')
export class ChatController {
  constructor(private readonly dispatcher: NestDispatcher) {}

  @Post()
  async chat(@Req() request: UserRequest, @Body() message: { id: string; text: string }) {
    const dispatcher = this.dispatcher.forRequest(request).forTurn(message.id);
    const reply = await scriptedModel(message.text, dispatcher.describe(formats.openaiChat));
    return dispatcher.respond(formats.openaiChat, reply, { idempotencyKey: reply.id });
  }
}
