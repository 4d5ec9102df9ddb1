// Calls a few tools as an ordinary user. It replaces the tables "users" and "notes" at DATABASE_URL.
import { NestFactory } from '@nestjs/core';
import { NestDispatcher } from 'toolbind/nestjs';
import { AppModule } from './app.module';
import { tokenOf } from './auth';
import { Database } from './database';

async function main() {
  if (!process.env.DATABASE_URL) throw new Error('Set DATABASE_URL to an empty Postgres database.');
  const app = await (await NestFactory.create(AppModule, { logger: false })).init();
  await app.get(Database).seed(3);
  const request = { headers: { authorization: `Bearer ${tokenOf(2)}` } };
  const dispatcher = app.get(NestDispatcher).forRequest(request);
  const results = await dispatcher.dispatch([
    { name: 'addNote', arguments: { text: 'Pay with 4242 4242 4242 4242' } },
    { name: 'showNote', arguments: { id: 3 } },
    { name: 'deleteUser', arguments: { id: 1 } },
  ]);
  for (const { name, status, text } of results) console.log(name, status, text);
  await app.close();
}

void main();
