// A process of its own that dispatches what it is sent, and logs each write's start and end.
// Its tool ignores its signal, as most do.
const { appendFileSync } = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { Dispatcher, ToolInfo, ToolRegistry } = require('toolbind');

require('../../stores/serve.cjs')(async ({ storeFile, url, logFile, leaseMs }) => {
  const log = (entry) =>
    appendFileSync(logFile, `${JSON.stringify({ ...entry, pid: process.pid })}\n`);
  // The store is meant to fail, and the results say what came of it.
  const onError = ({ message }) =>
    /lock .* was lost/.test(message) && process.send({ topic: 'lost' });
  const { journal, locks, pool } = await require(storeFile)(url, { leaseMs }, onError);
  let goOn;

  async function write({ id, keys, hangs, fillsPoolFor }, { conversationId, state }) {
    log({ event: 'start', id, user: state.user, guards: [...keys, conversationId] });
    if (hangs || fillsPoolFor) process.send({ topic: `inside ${id}` });
    if (hangs) await new Promise((resolve) => (goOn = resolve));
    if (fillsPoolFor) {
      const slowQuery = () => pool.query('SELECT pg_sleep($1)', [fillsPoolFor]);
      await Promise.all(Array.from({ length: pool.options.max }, slowQuery));
    }
    await sleep(2);
    log({ event: 'end', id });
    return `wrote ${id}`;
  }

  const info = new ToolInfo('write', 'Writes under the locks that it names.', {
    type: 'object',
    properties: {
      ...{ id: { type: 'string' }, keys: { type: 'array', items: { type: 'string' } } },
      ...{
        asks: { type: 'boolean' },
        hangs: { type: 'boolean' },
        fillsPoolFor: { type: 'number' },
      },
    },
  });
  const options = { lock: ({ keys }) => keys, approval: ({ asks }) => asks === true };
  const registry = ToolRegistry.of().register(info, write, options);
  const principal = ({ user }) => user;
  const dispatcher = new Dispatcher({ registry, journal, locks, principal, onError });

  process.on('SIGTERM', async () => {
    const drained = dispatcher.drain();
    process.send({ topic: 'draining' });
    process.exit((await drained).unfinished);
  });
  return {
    dispatch: ({ writes, user, conversationId }) =>
      dispatcher.dispatch(
        writes.map((args) => ({ id: args.id, name: 'write', arguments: args })),
        { state: { user }, conversationId, idempotencyKey: writes[0].id },
      ),
    resume: (ref, user) => dispatcher.resume(ref, { state: { user } }),
    decide: (ref, decision) => dispatcher.calls.decide(ref, decision, { by: 'supervisor' }),
    list: (query) => dispatcher.calls.list(query),
    goOn: () => goOn(),
  };
});
