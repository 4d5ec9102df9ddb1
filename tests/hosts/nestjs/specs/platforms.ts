import { after } from 'node:test';
import type { INestApplication, ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { NestDispatcher, ToolbindModule, type ToolbindOptions } from 'toolbind/nestjs';
import { moduleOf } from './application';

export const PLATFORMS = { Express: ExpressAdapter, Fastify: FastifyAdapter };

const apps: INestApplication[] = [];
after(() => Promise.all(apps.map((app) => app.close())));

export async function serve(Adapter, root, setUp = (_app: INestApplication): unknown => null) {
  const options = { logger: false, abortOnError: false, forceCloseConnections: true } as const;
  const app = await NestFactory.create(root, new Adapter(), options);
  setUp(app);
  await app.listen(0, '127.0.0.1');
  apps.push(app);
  return app;
}

/** A listening application, a view for a request, and what its calls reported. */
export async function startOn(
  Adapter,
  metadata: ModuleMetadata,
  options: ToolbindOptions = {},
  setUp?,
) {
  const errors: string[] = [];
  const ran: unknown[] = [];
  const toolbind = ToolbindModule.forRoot({
    principal: () => 'one user',
    onError: (error) => errors.push((error as Error).message),
    onEvent: (event) => event.type === 'result' && ran.push(event.ran),
    ...options,
  });
  const imports = [toolbind, ...(metadata.imports ?? [])];
  const app = await serve(Adapter, moduleOf('AppModule', { ...metadata, imports }), setUp);
  const dispatcher = app.get(NestDispatcher);
  return { app, errors, ran, dispatcher, view: dispatcher.forRequest({ headers: {} }) };
}

/** Each platform with each kind of query parser. Express 4 has the extended one by default. */
export const PARSERS = {
  'Express, simple': { Adapter: ExpressAdapter, setting: 'simple', nests: false },
  'Express, extended': { Adapter: ExpressAdapter, setting: 'extended', nests: true },
  Fastify: { Adapter: FastifyAdapter, nests: false },
};

export function startWith(parser: string, metadata: ModuleMetadata) {
  const { Adapter, setting } = PARSERS[parser];
  // Express 4 reads the setting when its first middleware is added, which Nest may do at once.
  function Configured() {
    const adapter = new Adapter();
    if (setting) adapter.set('query parser', setting);
    return adapter;
  }
  return startOn(Configured, metadata);
}
