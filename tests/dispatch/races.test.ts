import { ValidateBy } from 'class-validator';
import { Dispatcher, MemoryJournal, Param, Tool, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, dispatcherOf, gatedTools, outcomes, settle, write } from '../support/tools';
import { through } from './journal/shop';

/** A journal whose `method` waits until `open` is called. */
function gatedJournal(method) {
  let open;
  const gate = new Promise((resolve) => (open = resolve));
  const link = (name, send) => (name === method ? gate.then(send) : send());
  return { journal: through(new MemoryJournal(), link), open };
}

it('a late next() does not start a write whose result is being recorded', async () => {
  const { journal, open } = gatedJournal('replace');
  let late;
  const middleware = ({ name }, _context, next) => {
    late = next;
    return { id: '', name, status: 'ok', text: 'Busy.', value: undefined };
  };
  const { dispatcher, started } = gatedTools({ journal, middleware });
  const results = dispatcher.dispatch([write(1)], { idempotencyKey: 'k' });
  await settle();
  void late();
  open();
  await results;
  expect(started).toEqual([]);
});

it('a write does not start after an abort that came while its service was resolved', async () => {
  const run = jest.fn();
  class Till {
    @Tool(ABOUT) pay() {
      run();
    }
  }
  const controller = new AbortController();
  const results = dispatcherOf(Till, { resolve: async () => new Till() }).dispatch(
    [{ name: 'pay' }],
    { signal: controller.signal },
  );
  controller.abort();
  expect(outcomes(await results)).toEqual(['aborted']);
  expect(run).not.toHaveBeenCalled();
});

it('an aborted repeat does not say that the write never ran', async () => {
  const { dispatcher } = gatedTools({ journal: gatedJournal('read').journal });
  const options = { idempotencyKey: 'k', signal: AbortSignal.abort() };
  const [result] = await dispatcher.dispatch([write(1)], options);
  expect(result.text).toMatch('Another attempt may have run it.');
});

it('a queued batch keeps the calls that it was given', async () => {
  const { dispatcher, started, end } = gatedTools();
  const calls = [];
  const batches = [1, 2, 3].map((n) => {
    calls[0] = write(n);
    return dispatcher.dispatch(calls, { conversationId: 'c' });
  });
  for (const n of [1, 2, 3]) await end(n);
  await Promise.all(batches);
  expect(started).toEqual([1, 2, 3]);
});

it('what a progress listener dispatches waits for the running write', async () => {
  const log = [];
  const registry = ToolRegistry.of().register(
    new ToolInfo('write', ABOUT),
    async ({ n }, context) => {
      log.push(`start ${n}`);
      context.progress({ progress: 1 });
      await settle();
      log.push(`end ${n}`);
    },
  );
  const dispatcher = new Dispatcher({ registry });
  let second;
  const onProgress = () => (second = dispatcher.dispatch([write(2)], { conversationId: 'c' }));
  await dispatcher.dispatch([write(1)], { conversationId: 'c', onProgress });
  await second;
  expect(log).toEqual(['start 1', 'end 1', 'start 2', 'end 2']);
});

it('a decision does not approve a call that was never shown', async () => {
  let exists = false;
  const Exists = ValidateBy({ name: 'exists', validator: { validate: () => exists } });
  class Files {
    @Tool({ description: ABOUT, approval: true }) create() {
      exists = true;
    }
    @Tool({ description: ABOUT, approval: true })
    remove(@Param('path', { validate: [Exists] }) _path: string) {}
  }
  const dispatcher = dispatcherOf(Files);
  const calls = [
    { id: 'a', name: 'create' },
    { id: 'b', name: 'remove', arguments: { path: 'x' } },
  ];
  const attempt = (decisions) => dispatcher.dispatch(calls, { idempotencyKey: 'k', decisions });
  expect((await attempt())[1].approval).toBeUndefined();
  expect((await attempt({ a: true, b: true }))[1].approval.arguments).toEqual({ path: 'x' });
  expect(outcomes(await attempt({ b: true }))).toEqual(['ok', 'ok']);
});

it('a write that returns entities linked both ways is still recorded', async () => {
  const users = Array.from({ length: 12 }, (_, id) => ({ id }));
  const groups = Array.from({ length: 6 }, () => ({ users: [...users] }));
  for (const user of users) user.groups = [...groups];
  const registry = ToolRegistry.of().register(new ToolInfo('write', ABOUT), () => users[0]);
  const dispatcher = new Dispatcher({ registry });
  const [{ text }] = await dispatcher.dispatch([write(1)], { idempotencyKey: 'k' });
  const [repeat] = await dispatcher.dispatch([write(1)], { idempotencyKey: 'k' });
  expect(repeat).toMatchObject({ status: 'ok', text, value: text });
});

it('a timeout stays a timeout if the tool then aborts its batch', async () => {
  jest.useFakeTimers();
  const controller = new AbortController();
  const { dispatcher, running } = gatedTools({ timeoutMs: 100 });
  const results = dispatcher.dispatch([write(1)], { signal: controller.signal });
  await settle();
  running.get(1).context.signal.addEventListener('abort', () => controller.abort());
  await jest.advanceTimersByTimeAsync(100);
  jest.useRealTimers();
  expect(outcomes(await results)).toEqual(['timeout']);
});

it('a stream that throws before it is read does not keep its conversation', async () => {
  const { dispatcher, started } = gatedTools();
  const stream = Object.assign((async function* () {})(), {
    watchArguments() {
      throw new Error('It is closed.');
    },
  });
  await expect(dispatcher.dispatch(stream, { conversationId: 'c' })).rejects.toThrow('closed');
  void dispatcher.dispatch([write(1)], { conversationId: 'c', signal: AbortSignal.timeout(50) });
  await settle();
  expect(started).toEqual([1]);
});
