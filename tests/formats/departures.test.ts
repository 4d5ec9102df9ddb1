import { defineTool, Dispatcher, formats, MemoryJournal, ToolInfo, ToolRegistry } from 'toolbind';
import { codes, collect, decoded } from './scripted/calls';
import { PNG } from './scripted/images';
import * as replies from './scripted/replies';
import { failed, withImages } from './scripted/results';

const WRITE = { id: 'c1', name: 'write', input: { n: 1 } };
const READ_BACK = { id: 'c1', name: 'write', arguments: { n: 1 } };

function setUp() {
  const ran = [];
  const registry = ToolRegistry.of();
  registry.register(new ToolInfo('write', 'Writes a number down.', { type: 'object' }), (args) =>
    ran.push(args),
  );
  return { ran, dispatcher: new Dispatcher({ registry }) };
}

describe('Chat Completions through a gateway', () => {
  const format = formats.openaiChat;
  const toolCall = (id) => ({ id, type: 'function', function: { name: 'write', arguments: '' } });
  const chunk = (delta, fields = {}) => ({ choices: [{ delta, ...fields }] });
  const END = chunk({}, { finish_reason: 'tool_calls' });

  it.each([
    ['length', 'truncated_call'],
    ['max_output_tokens', 'truncated_call'],
    ['newly_invented', 'truncated_call'],
    ['completed', undefined],
    ['STOP', undefined],
    [null, undefined],
  ])('heeds the native finish reason %p', async (native_finish_reason, code) => {
    const message = { tool_calls: [toolCall('a')] };
    const choice = { finish_reason: 'tool_calls', native_finish_reason };
    expect(codes(format.parse({ choices: [{ ...choice, message }] }))).toEqual([code]);
    const late = [chunk(message), END, chunk({}, { native_finish_reason })];
    expect(codes(await collect(format.stream(late)))).toEqual([code]);
  });

  it('reads a reply that is spread over choices, and keeps it as one turn', () => {
    const parts = [
      { content: 'On it.' },
      { tool_calls: [toolCall('a')] },
      { tool_calls: [toolCall('b')] },
    ];
    const completion = { choices: parts.map((message) => ({ message })) };
    expect(codes(format.parse(completion))).toEqual([undefined, 'malformed_call']);
    expect(format.assistantMessage(completion)).toMatchObject({
      content: 'On it.',
      tool_calls: [{ id: 'a' }, { id: 'b' }],
    });
    const alternatives = completion.choices.map((choice, index) => ({ ...choice, index }));
    expect(format.parse({ choices: alternatives })).toEqual([]);
  });

  it('reads a function_call, unless it is a copy of tool_calls', async () => {
    const function_call = { name: 'write', arguments: '{"n":1}' };
    const pieces = [{ name: 'write', arguments: '{"n"' }, { arguments: ':1}' }];
    const chunks = [...pieces.map((function_call) => chunk({ function_call })), END];
    expect(format.parse({ choices: [{ message: { function_call } }] })).toEqual([function_call]);
    expect(await collect(format.stream(chunks))).toEqual([function_call]);
    expect(format.assistantMessage(chunks)).toEqual({
      role: 'assistant',
      content: null,
      tool_calls: [{ id: '', type: 'function', function: function_call }],
    });
    const both = { function_call, tool_calls: [{ id: 'a', function: function_call }] };
    expect(format.parse({ choices: [{ message: both }] })).toHaveLength(1);
    expect(await collect(format.stream([chunk(both), END]))).toHaveLength(1);
  });

  it('keeps a turn without what describes its pieces, and with its reasoning whole', () => {
    const piece = (detail) =>
      chunk({
        channel: 'analysis',
        name: 'bot',
        reasoning: 'ha',
        reasoning_details: [{ type: 'reasoning.text', index: 0, ...detail }],
      });
    expect(
      format.assistantMessage([piece({ text: 'ha' }), piece({ text: 'ha', signature: 's' })]),
    ).toEqual({
      role: 'assistant',
      content: '',
      name: 'bot',
      reasoning: 'haha',
      reasoning_details: [{ type: 'reasoning.text', index: 0, text: 'haha', signature: 's' }],
    });
  });
});

describe.each([
  ['openaiChat', '"arguments":"'],
  ['anthropic', '"partial_json":"'],
  ['bedrock', '"input":"'],
  ['geminiInteractions', '"arguments":"'],
])('a %s stream whose first piece is {}', (name, field) => {
  async function read(events) {
    let shown = '';
    const stream = formats[name].stream(events);
    stream.watchArguments(({ delta }) => (shown += delta));
    return { calls: (await collect(stream)).map(decoded), shown };
  }
  const lines = replies[name].events({ calls: [WRITE] }).map((event) => JSON.stringify(event));
  const first = lines.findIndex((line) => line.includes(`${field}{`));
  const placeholder = lines[first].replace(`${field}{\\"n`, `${field}{}`);
  const withPlaceholder = (replaced) =>
    lines.toSpliced(first, replaced, placeholder).map((line) => JSON.parse(line));

  it('gives one call, with the arguments that follow', async () => {
    expect(await read(withPlaceholder(0))).toEqual({ calls: [READ_BACK], shown: '{"n":1}' });
  });

  it('gives a call without arguments if none follow', async () => {
    const calls = [{ ...READ_BACK, arguments: {} }];
    expect(await read(withPlaceholder(2))).toEqual({ calls, shown: '{}' });
  });
});

describe('Responses', () => {
  const format = formats.openaiResponses;

  it.each([
    [false, undefined],
    [true, 'truncated_call'],
  ])('takes response.done as the last event, cut: %p', async (cut, code) => {
    const events = replies.openaiResponses.events({ calls: [WRITE], cut });
    events.at(-1).type = 'response.done';
    expect(codes(await setUp().dispatcher.dispatch(format.stream(events)))).toEqual([code]);
  });

  it("runs a call in a namespace that is declared to hold the dispatcher's tools", async () => {
    const output = ['shop', 'crm'].map((namespace) => ({
      type: 'function_call',
      call_id: namespace,
      name: 'write',
      namespace,
    }));
    const shop = format.withNamespaces('shop');
    const events = [{ type: 'response.completed', response: { output } }];
    for (const calls of [shop.parse({ output }), shop.stream(events)]) {
      expect(codes(await setUp().dispatcher.dispatch(calls))).toEqual([undefined, 'unknown_tool']);
    }
  });

  it("sends a program's caller back, also from the journal after a resume", async () => {
    const caller = { type: 'program', caller_id: 'p1' };
    const turn = {
      calls: [
        { ...WRITE, caller },
        { ...WRITE, id: 'c2', caller: { type: 'direct' } },
      ],
    };
    const stored = JSON.stringify(
      await collect(format.stream(replies.openaiResponses.events(turn))),
    );
    const journal = new MemoryJournal();
    const ran = [];
    const registry = ToolRegistry.of(
      defineTool({
        name: 'write',
        description: 'Writes a number down.',
        input: { type: 'object' },
        approval: true,
        run: () => ran.push(1),
      }),
    );
    const dispatch = (decisions?) =>
      new Dispatcher({ registry, journal }).dispatch(JSON.parse(stored), {
        idempotencyKey: 'k',
        decisions,
      });
    expect((await dispatch())[0].status).toBe('pending');
    for (const decisions of [{ c1: true, c2: true }, undefined]) {
      const outputs = format.reply(await dispatch(decisions));
      expect(outputs.map((output) => output.caller)).toEqual([caller, undefined]);
    }
    expect(ran).toHaveLength(2);
  });
});

describe('Gemini', () => {
  const format = formats.gemini;
  const turn = { calls: [WRITE, { ...WRITE, name: 'ls' }], stop: 'UNEXPECTED_TOOL_CALL' };

  it('tells the model which tools exist after UNEXPECTED_TOOL_CALL, and runs none', async () => {
    const { dispatcher, ran } = setUp();
    const results = await dispatcher.dispatch(format.parse(replies.gemini.whole(turn)));
    expect(results[1].text).toMatch(/did not offer.*no tool named "ls"\. The tools are "write"/);
    const [write, ls] = replies.gemini.parts(turn);
    const chunks = [replies.gemini.chunk([write]), replies.gemini.chunk([ls], turn.stop)];
    expect((await dispatcher.dispatch(format.stream(chunks)))[1].text).toBe(results[1].text);
    expect(ran).toEqual([]);
  });

  it.each([
    ['gemini', 'CONTINUATION'],
    ['geminiInteractions', 'requires_continuation'],
  ])('%s reads on when the SDK resumes a stream after %s', async (name, stop) => {
    const first = replies[name].events({ calls: [WRITE], stop });
    const events = [...first, ...replies[name].events({ text: 'Done.' })];
    const { dispatcher } = setUp();
    expect(codes(await dispatcher.dispatch(formats[name].stream(events)))).toEqual([undefined]);
    expect(codes(await dispatcher.dispatch(formats[name].stream(first)))).toEqual([
      'truncated_call',
    ]);
  });
});

describe('Interactions', () => {
  const format = formats.geminiInteractions;
  const call = (id) => ({ type: 'function_call', id, name: 'write', arguments: {} });

  it("leaves alone earlier turns, answered calls and Google's own tools", () => {
    const steps = [
      ...[
        call('old'),
        { type: 'user_input' },
        call('a'),
        { type: 'function_result', call_id: 'a' },
      ],
      ...[{ ...call('m'), type: 'mcp_server_tool_call' }, call('new')],
    ];
    expect(format.parse({ steps }).map(({ id }) => id)).toEqual(['new']);
  });

  it('runs no call that a continuation splits, or whose stream was joined late', async () => {
    const events = replies.geminiInteractions.events({ calls: [WRITE] });
    const hop = {
      event_type: 'interaction.completed',
      interaction: { status: 'requires_continuation' },
    };
    const split = [
      ...events.slice(0, 5),
      events.at(-2),
      hop,
      ...replies.geminiInteractions.events({}),
    ];
    for (const stream of [split, events.slice(4)]) {
      expect(codes(await collect(format.stream(stream)))).toEqual(['truncated_call']);
    }
  });

  it('flags an error, and sends an image as a part', () => {
    const [error, { result }] = format.reply([failed('No.'), withImages]);
    expect(error).toEqual({
      type: 'function_result',
      call_id: 'a',
      name: 't',
      result: 'No.',
      is_error: true,
    });
    expect(result[1]).toEqual({ type: 'image', mime_type: 'image/png', data: PNG });
  });
});
