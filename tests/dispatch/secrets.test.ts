import { inspect } from 'node:util';
import { defineTool, Dispatcher, MemoryJournal, ToolError, ToolRegistry } from 'toolbind';
import { through } from './journal/shop';
import { withCode } from '../toolsets/code/scripts';

const PASSWORD = 'correct horse';
const input = {
  type: 'object',
  properties: {
    user: { type: 'string' },
    password: { type: 'string', minLength: 8, maxLength: 20 },
  },
  additionalProperties: false,
};
const key = { idempotencyKey: 'k' };
const call = (args, name = 'setPassword') => [{ id: 'c', name, arguments: args }];
const plain = call({ user: 'ann', password: PASSWORD });

/** `seen` gives all that has left the dispatcher: to the journal, to listeners and in results. */
function accounts(options = {}) {
  const [out, got] = [[], []];
  const run = (args) => (got.push(args), `Set to ${args.password}.`);
  const tool = defineTool({
    ...{ name: 'setPassword', description: 'Sets a password.', input, run },
    ...{ secret: ['password'], ...options },
  });
  const dispatcher = new Dispatcher({
    registry: ToolRegistry.of(tool),
    journal: through(new MemoryJournal(), (_method, send, ...args) => (out.push(args), send())),
    onEvent: (event) => out.push(event),
    onError: (_error, call) => out.push(call),
  });
  const send = async (calls, more, view = dispatcher) => {
    const [result] = await view.dispatch(calls, { ...key, ...more });
    out.push({ ...result, value: undefined });
    return result;
  };
  const seen = () => inspect(out, { depth: null, maxStringLength: null, maxArrayLength: null });
  return { dispatcher, send, got, seen };
}

it('reach the tool, and nothing else, through a pause and a replay', async () => {
  const { send, got, seen } = accounts({
    approval: true,
    preview: (args) => `To ${args.password}`,
  });
  expect((await send(plain)).approval).toMatchObject({
    arguments: { user: 'ann', password: '[secret]' },
    preview: 'To [secret]',
  });
  await send(plain, { decisions: { c: true } });
  expect((await send(plain)).text).toBe('Set to [secret].');
  expect(got).toEqual([{ user: 'ann', password: PASSWORD }]);
  expect(seen()).not.toContain('horse');
});

it.each([
  ['too long', call({ password: `${PASSWORD} battery staple`.repeat(9) })],
  ['under a misspelt key', call({ pasword: PASSWORD })],
  ['in broken JSON', call(`{"password": "${PASSWORD}" "user"}`)],
  ['in cut-off JSON', call(`{"password": "${PASSWORD}`)],
  ['in a call to a misspelt tool', call({ password: PASSWORD }, 'setPasword')],
])('stay hidden when they are %s', async (_, calls) => {
  const { send, seen } = accounts();
  expect((await send(calls)).ran).toBe(false);
  expect(seen()).not.toContain('horse');
});

it.each([ToolError, Error])('stay hidden when the tool throws a %p', async (Kind) => {
  const { send, seen } = accounts({
    run: (args) => Promise.reject(new Kind(`Bad: ${args.password}`)),
  });
  expect((await send(plain)).status).toBe('error');
  expect(seen()).not.toContain('horse');
});

it('stay hidden in a script', async () => {
  const { dispatcher, send, got, seen } = accounts();
  const code = `return await tools.setPassword({ password: '${PASSWORD}' })`;
  await send(call({ code }, 'run_code'), {}, withCode(dispatcher));
  expect(got).toEqual([{ password: PASSWORD }]);
  expect(seen()).not.toContain('horse');
});

it('cannot be swapped under a yes', async () => {
  const { send } = accounts({ approval: true });
  await send(plain);
  const swapped = send(call({ user: 'ann', password: 'another one' }), { decisions: { c: true } });
  await expect(swapped).rejects.toMatchObject({ code: 'key_reused' });
});

it('let an operator say yes, but only the holder of the calls resume or edit', async () => {
  const { dispatcher, send, got } = accounts({ approval: true });
  const { ref } = await send(plain);
  const SECRET = { code: 'secret_arguments' };
  await expect(dispatcher.calls.decide(ref, { arguments: { user: 'bob' } })).rejects.toMatchObject(
    SECRET,
  );
  await dispatcher.calls.decide(ref, true);
  await expect(dispatcher.resume(ref)).rejects.toMatchObject(SECRET);
  await send(plain);
  expect(got).toEqual([{ user: 'ann', password: PASSWORD }]);
});

it('keep their value in an edit that leaves the mask as it was shown', async () => {
  const { send, got, seen } = accounts({ approval: true });
  const { approval } = await send(plain);
  await send(plain, { decisions: { c: { arguments: { ...approval.arguments, user: 'bob' } } } });
  expect(got).toEqual([{ user: 'bob', password: PASSWORD }]);
  expect(seen()).not.toContain('horse');
});

it('must be parameters of the tool', () => {
  expect(() => accounts({ secret: ['pasword'] })).toThrow('pasword');
});
