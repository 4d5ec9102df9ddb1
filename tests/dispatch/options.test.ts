import { Dispatcher, MemoryJournal, MemoryLocks, ToolRegistry } from 'toolbind';

const registry = ToolRegistry.of();

it.each([
  [{ idempotencykey: 'k' }, 'Did you mean "idempotencyKey"?'],
  [{ conversation_id: 'c' }, 'Did you mean "conversationId"?'],
  [{ decision: {} }, 'Did you mean "decisions"?'],
  [{ middleware: [] }, 'Use dispatcher.with({ middleware }).'],
  [{ authorise() {} }, 'Use dispatcher.with({ authorize }).'],
  [{ timeoutMs: 5 }, '"timeoutMs" is one of new Dispatcher().'],
  [{ conversationId: 42 }, 'conversationId must be a string'],
  [{ conversationId: { toString: () => '42' } }, 'conversationId must be a string'],
])('dispatch refuses %p', async (options, message) => {
  const refusal = new Dispatcher({ registry }).dispatch([], options);
  await expect(refusal).rejects.toThrow(message);
  await expect(refusal).rejects.toBeInstanceOf(TypeError);
});

it.each([
  [{ authorise() {} }, 'Did you mean "authorize"?'],
  [{ timeout: 5 }, 'Did you mean "timeoutMs"?'],
  [{ idempotencyKey: 'k' }, '"idempotencyKey" is one of dispatch().'],
  [{ principal: 'ann' }, '"principal" must be a function'],
  [{ expiresInMs: 0 }, 'expiresInMs must be'],
  [{ locks: new MemoryLocks() }, 'Shared "locks" need a "journal"'],
  [{ journal: { create() {}, read() {}, claim() {}, write() {} } }, 'Journal in toolbind/extend'],
])('a dispatcher refuses %p', (options, message) => {
  expect(() => new Dispatcher({ registry, ...options })).toThrow(message);
});

it.each([{ maxBatches: 0 }, { maxBatches: 100 }, { onEviction() {} }, { maxChars: 0 }])(
  'a MemoryJournal refuses %p',
  (options) => expect(() => new MemoryJournal(options)).toThrow('maxChars'),
);

it("leaves a program's other keys alone", async () => {
  const options = { user: 'ann', status: 1, conversationId: 'c', conversation: {} };
  expect(await new Dispatcher({ registry, logger: console }).dispatch([], options)).toEqual([]);
});
