import { callOf, key, scripted, tool, withCode, yesTo } from './scripts';
import { Dispatcher, MemoryJournal, ToolInfo } from 'toolbind';
import { withSearch } from 'toolbind/search';

it('one yes releases one call of a script, however often it is sent', async () => {
  const { run, ran } = scripted();
  const code = 'await Promise.all([1, 2].map((id) => tools.refund({ id }))); return "done"';
  const first = await run(code, key);
  expect(first.approval).toMatchObject({ tool: 'refund', arguments: { id: 1 } });
  const [second, again] = await Promise.all([1, 2].map(() => run(code, yesTo(first))));
  expect([again, second.approval.arguments, ran]).toEqual([second, { id: 2 }, ['refund 1']]);
  expect([(await run(code, yesTo(second))).text, ran]).toEqual(['done', ['refund 1', 'refund 2']]);
});

it.each([
  'try { await tools.refund({ id: 1 }) } finally { await tools.mail({ id: 2 }) }',
  'tools.refund({ id: 1 }); await tools.mail({ id: 2 })',
  'tools.refund({ id: 1 }); tools.mail({ id: 2 }); return 0',
])('%j does not get past the pause', async (code) => {
  const { run, ran } = scripted();
  const paused = await run(code, key);
  expect(ran).toEqual([]);
  expect([(await run(code, yesTo(paused))).status, ran]).toEqual(['ok', ['refund 1', 'mail 2']]);
});

it('a denial throws in the script', async () => {
  const { run } = scripted();
  const code = 'try { await tools.refund({ id: 1 }) } catch (error) { return error.code }';
  const { approval } = await run(code, key);
  expect((await run(code, { ...key, decisions: { [approval.id]: false } })).text).toBe('denied');
});

it('an edit gives the script data, and the model a note', async () => {
  const { run } = scripted();
  const code = 'return (await tools.refund({ id: 1 })).id';
  const decisions = { [(await run(code, key)).approval.id]: { arguments: { id: 9 } } };
  expect((await run(code, { ...key, decisions })).value).toEqual({
    logs: ['tools.refund: The user changed the arguments. The call ran with {"id":9}'],
    result: 9,
  });
});

it('a question and a client tool pause it too', async () => {
  const ask = () => ({ message: 'Size?', schema: { type: 'string' } });
  const tools = [
    tool('size', (_, { answer }) => answer, { ask }),
    tool('photo', () => {}, { external: true }),
  ];
  const { run } = scripted({ tools });
  const code = 'return [await tools.size({ id: 1 }), await tools.photo({ id: 1 })]';
  const { question } = await run(code, key);
  const { external } = await run(code, { ...key, decisions: { [question.id]: { answer: 'M' } } });
  const { value } = await run(code, { ...key, decisions: { [external.id]: { result: { a: 1 } } } });
  expect(value).toEqual(['M', { a: 1 }]);
});

it('a replay has the same clock and random numbers, and another script has others', async () => {
  const { run, ran } = scripted();
  const code = `await tools.find({ id: 1 });
    await tools.refund({ id: +new Date() + Date.now() + Math.floor(Math.random() * 1e9) })`;
  const [paused, other] = [await run(code, key), await run(code, { idempotencyKey: 'other' })];
  await run(code, yesTo(paused));
  expect(ran.at(-1)).toBe(`refund ${paused.approval.arguments.id}`);
  expect(other.approval.arguments).not.toEqual(paused.approval.arguments);
});

it('a full journal keeps the results of a paused script whole', async () => {
  const journal = new MemoryJournal({ maxChars: 30_000 });
  const { run, ran, view } = scripted({ journal, tools: [tool('big', () => 'x'.repeat(9_000))] });
  const code = `await tools.mail({ id: 1 }); const { length } = await tools.big({ id: 1 });
    await tools.refund({ id: 2 }); await tools.mail({ id: length })`;
  const paused = await run(code, key);
  await view.dispatch([{ name: 'big', arguments: { id: 1 } }], { idempotencyKey: 'other' });
  await run(code, yesTo(paused));
  expect(ran).toEqual(['mail 1', 'refund 2', 'mail 9000']);
});

it('a script is secret once a tool that it can reach is, though the view describes no such tool', async () => {
  const { registry } = scripted();
  const view = withCode(withSearch(new Dispatcher({ registry })));
  const shown = async (code) => {
    const events = [];
    await view.dispatch([callOf(code)], { onEvent: (event) => events.push(event) });
    return JSON.stringify(events);
  };
  expect(await shown('// hunter2\nreturn 1')).toContain('hunter2');

  const input = { type: 'object', properties: { password: { type: 'string' } } };
  const info = new ToolInfo('signIn', 'Signs the user in with a password.', input);
  registry.register(info, () => 'In.', { secret: ['password'] });
  expect(await shown('return tools.signIn({ password: "hunter2" })')).not.toContain('hunter2');
});
