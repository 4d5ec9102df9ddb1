import { after } from 'node:test';
import { type INestApplication, Module, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { Dispatcher } from 'toolbind';
import { NestDispatcher, ToolbindModule, type ToolbindOptions } from 'toolbind/nestjs';

const apps: INestApplication[] = [];
after(() => Promise.all(apps.map((app) => app.close())));

export function moduleOf(name: string, metadata: ModuleMetadata) {
  const type = Object.defineProperty(class {}, 'name', { value: name });
  Module(metadata)(type);
  return type;
}

export async function boot(metadata: ModuleMetadata) {
  const root = moduleOf('AppModule', metadata);
  const app = await NestFactory.create(root, { logger: false, abortOnError: false });
  await app.init();
  apps.push(app);
  return app;
}

/** A running application, its dispatcher, and the messages of the exceptions that it masked. */
export async function start(metadata: ModuleMetadata, options: ToolbindOptions = {}) {
  const errors: string[] = [];
  const onError = (error) => errors.push(error.message);
  const imports = [ToolbindModule.forRoot({ onError, ...options }), ...(metadata.imports ?? [])];
  const app = await boot({ ...metadata, imports });
  return { app, errors, dispatcher: app.get(NestDispatcher) };
}

/** The text of one call's result, after its error code if it has one. */
export async function call(dispatcher: Dispatcher, name: string, args?: object) {
  const [result] = await dispatcher.dispatch([{ name, arguments: args }]);
  return result.status === 'error' ? `${result.error.code}: ${result.text}` : result.text;
}

export const namesOf = (dispatcher: Dispatcher) =>
  dispatcher.registry.toolInfos().map(({ name }) => name);

export const MASKED = 'internal_error: The tool failed with an internal error.';
