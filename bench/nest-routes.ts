import assert from 'node:assert/strict';
import { Agent, request } from 'node:http';
import { json } from 'node:stream/consumers';
import {
  Body,
  Controller,
  Module,
  Param,
  ParseIntPipe,
  Patch,
  UseGuards,
  ValidationPipe,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { IsString } from 'class-validator';
import { Tool } from 'toolbind';
import { NestDispatcher, ToolbindModule } from 'toolbind/nestjs';
import { cpuTime, interleaved, printTable } from './measure';

const CALLS = 300;

class NoteDto {
  @IsString() text!: string;
}

@Controller('notes')
@UseGuards({ canActivate: () => true })
class Notes {
  @Tool('Changes a note.')
  @Patch(':id')
  change(@Param('id', ParseIntPipe) id: number, @Body(ValidationPipe) { text }: NoteDto) {
    return { id, text };
  }
}

@Module({ imports: [ToolbindModule.forRoot()], controllers: [Notes] })
class AppModule {}

export async function nestRoutes(): Promise<void> {
  const rows: string[][] = [];
  for (const [platform, Adapter] of Object.entries({
    Express: ExpressAdapter,
    Fastify: FastifyAdapter,
  })) {
    const app = await NestFactory.create(AppModule, new Adapter(), {
      logger: false,
      forceCloseConnections: true,
    });
    await app.listen(0, '127.0.0.1');
    const url = `${await app.getUrl()}/notes/7`;
    const headers = { authorization: 'Bearer token', 'content-type': 'application/json' };
    const [method, body] = ['PATCH', '{"text":"Hello"}'];
    const view = app.get(NestDispatcher).forRequest({ headers });
    const over = (agent: Agent) => () =>
      new Promise((resolve) =>
        request(url, { method, headers, agent }, (r) => resolve(json(r))).end(body),
      );
    const ways = [
      async () => {
        const [result] = await view.dispatch([
          { name: 'change', arguments: '{"id":7,"text":"Hello"}' },
        ]);
        return result?.status === 'ok' && result.value;
      },
      async () => (await fetch(url, { method, headers, body })).json(),
      over(new Agent({ keepAlive: false })),
      over(new Agent({ keepAlive: true })),
    ];
    for (const way of ways) assert.deepEqual(await way(), { id: 7, text: 'Hello' });
    const times = await interleaved(
      11,
      ways.map(
        (way) => () =>
          cpuTime(async () => {
            for (let n = 0; n < CALLS; n++) await way();
          }),
      ),
    );
    rows.push([platform, ...times.map((ms) => ((ms / CALLS) * 1000).toFixed(0))]);
    await app.close();
  }
  printTable('A Nest route, in µs of CPU time for each call', [
    ['Platform', 'Tool', 'fetch', 'node:http', 'node:http, kept alive'],
    ...rows,
  ]);
}
