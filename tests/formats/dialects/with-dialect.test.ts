import { formats } from 'toolbind';
import { dialects, withDialect } from 'toolbind/dialects';
import { schemaTool } from '../../support/tools';
import { collect, NOTATIONS, schemaOf } from './writing-calls';

const args = { zip: '007', count: 3 };
const { dispatcher } = schemaTool(schemaOf(args));
const infos = dispatcher.registry.toolInfos();
const format = withDialect(formats.openaiChat, dialects.qwenCoder);
const call = NOTATIONS[2][2]('echo', args);

// Scripted replies.
const whole = (message, finish_reason = 'stop', id = 'r1') => ({
  id,
  choices: [{ message, finish_reason }],
});
const streamed = (content, finish_reason = 'stop') => [
  ...[...content].map((piece) => ({ id: 'r1', choices: [{ delta: { content: piece } }] })),
  { id: 'r1', choices: [{ delta: {}, finish_reason }] },
];

it.each(NOTATIONS)(
  'keeps a call of %s in the turn, under the id that its result answers',
  async (_, name, write) => {
    const format = withDialect(formats.openaiChat, dialects[name]);
    const content = `One moment.\n${write('echo', args)}`;
    const [reply, chunks] = [whole({ content }), streamed(content)];
    const turn = format.assistantMessage(reply, infos);
    const [result] = await dispatcher.respond(format, reply);
    expect(JSON.parse(result.content)).toEqual(args);
    expect(turn).toMatchObject({
      content: 'One moment.',
      tool_calls: [{ id: result.tool_call_id }],
    });
    expect(result.tool_call_id).toMatch(
      content.includes('functions.echo:0') ? /^functions\.echo:0$/ : /^[a-z\d]{9}$/,
    );
    expect(formats.openaiChat.parse(whole(turn))).toEqual(format.parse(reply, infos));

    expect(await collect(format.stream(chunks, infos))).toEqual(format.parse(reply, infos));
    expect(format.assistantMessage(chunks, infos)).toEqual(turn);
    expect([reply, chunks].map((one) => format.ending(one).kind)).toEqual(['calls', 'calls']);
    expect(formats.openaiChat.parse(reply)).toEqual([]);
    expect(formats.openaiChat.ending(reply)).toEqual({ kind: 'unread_call', reason: name });
  },
);

it('gives the same call in another reply another id', () => {
  const [a, b] = ['r1', 'r2'].map((id) => format.parse(whole({ content: call }, 'stop', id))[0].id);
  expect(a).not.toBe(b);
});

it('runs nothing of a reply that was cut off', async () => {
  const truncated = [{ error: { code: 'truncated_call' } }];
  expect(format.parse(whole({ content: call }, 'length'))).toMatchObject(truncated);
  for (const chunks of [streamed(call, 'length'), streamed(call, null)]) {
    expect(await collect(format.stream(chunks))).toMatchObject(truncated);
    expect(format.ending(chunks).kind).toBe('cut_off');
  }
});

it('reads no call from reasoning', () => {
  const content = [
    { type: 'thinking', text: call },
    { type: 'text', text: 'No.' },
  ];
  expect(format.parse(whole({ content, reasoning_content: call }))).toEqual([]);
});

it('leaves the text alone when the server has read a call', async () => {
  const tool_calls = [{ index: 0, id: 'n', function: { name: 'echo', arguments: '{}' } }];
  expect(format.parse(whole({ content: call, tool_calls }))).toMatchObject([{ id: 'n' }]);
  const stream = format.stream([{ choices: [{ delta: { tool_calls } }] }, ...streamed(call)]);
  const deltas = [];
  stream.watchArguments(({ delta }) => deltas.push(delta));
  expect([await collect(stream), deltas]).toMatchObject([[{ id: 'n' }], ['{}']]);
});

it("keeps the server's call as JSON if its arguments are a Python literal", () => {
  const tool_calls = [{ id: 'n', function: { name: 'echo', arguments: "{'a': True}" } }];
  const turn = format.assistantMessage(whole({ tool_calls }));
  expect(turn.tool_calls[0].function.arguments).toBe('{"a": true}');
});

it('tells a finished reply from a call in another dialect', () => {
  expect(format.ending(whole({ content: 'Done.' })).kind).toBe('done');
  expect(format.ending(whole({ content: '[TOOL_CALLS]echo[ARGS]{}' })).kind).toBe('unread_call');
});

it('names the fix for another format, or no dialect', () => {
  expect(() => withDialect(formats.anthropic, dialects.glm)).toThrow('needs formats.openaiChat');
  expect(() => withDialect(formats.openaiChat, 'glm')).toThrow('needs a dialect');
});
