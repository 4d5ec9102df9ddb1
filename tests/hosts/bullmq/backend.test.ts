import { createPostgresBackend, setDefaultBackendFactory } from 'bullmq';
import { Dispatcher } from 'toolbind';
import { createToolWorker, ToolQueue } from 'toolbind/bullmq';

it("BullMQ's Postgres backend is refused before anything connects", () => {
  setDefaultBackendFactory(createPostgresBackend);
  const options = { connection: { host: '127.0.0.1', port: 1 } };
  expect(() => new ToolQueue('tools', options)).toThrow(/ToolQueue needs BullMQ on Redis/);
  expect(() => createToolWorker('tools', new Dispatcher(), options)).toThrow(/on Redis/);
});
