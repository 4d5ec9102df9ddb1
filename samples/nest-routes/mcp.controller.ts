import type { IncomingMessage, ServerResponse } from 'node:http';
import { All, Body, Controller, Req, Res, UseGuards } from '@nestjs/common';
import { createHttpHandler, type HttpHandler } from 'toolbind/mcp';
import { NestDispatcher } from 'toolbind/nestjs';
import { type Account, JwtGuard, RolesGuard } from './auth';

/** Fastify keeps Node's own request and response under `raw`. */
type Request = IncomingMessage & { user: Account; raw?: IncomingMessage };
type Response = ServerResponse & { raw?: ServerResponse };

@Controller('mcp')
@UseGuards(JwtGuard)
export class McpController {
  private readonly handle: HttpHandler<Request>;

  constructor(dispatcher: NestDispatcher) {
    this.handle = createHttpHandler(dispatcher, {
      authenticate: async (request: Request) => ({
        conversationId: `user-${request.user.id}`,
        dispatcher: await dispatcher.offeredTo(request, [RolesGuard]),
      }),
    });
  }

  @All()
  serve(@Req() request: Request, @Res() response: Response, @Body() body: unknown) {
    const raw = Object.assign(request.raw ?? request, { user: request.user });
    return this.handle(raw, response.raw ?? response, body);
  }
}
