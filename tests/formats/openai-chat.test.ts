import fc from 'fast-check';
import { formats } from 'toolbind';
import { codes, collect, decoded } from './scripted/calls';
import { failed, ok, withImages } from './scripted/results';

const format = formats.openaiChat;
const chunk = (delta, finish_reason = null, index = 0) => ({
  choices: [{ index, delta, finish_reason }],
});
const piece = (index, id, name, args) =>
  chunk({ tool_calls: [{ index, id, function: { name, arguments: args } }] });
const END = chunk({}, 'tool_calls');
const _ = undefined;
const read = (...chunks) => collect(format.stream([...chunks, END]));
const completion = (finish_reason, message = {}) => ({
  choices: [
    {
      finish_reason,
      message: { tool_calls: [{ id: 'a', function: { name: 't', arguments: '{}' } }], ...message },
    },
  ],
});

describe('openaiChat.parse', () => {
  it.each(['stop', 'tool_calls', 'eos_token', 'STOP', '', null])('trusts %p', (reason) => {
    expect(codes(format.parse(completion(reason)))).toEqual([undefined]);
  });

  it.each(['length', 'content_filter', 'model_length', 'error', 'abort', 'newly_invented'])(
    'runs nothing after %p, and says why',
    (reason) => {
      const [{ error }] = format.parse(completion(reason));
      expect(error).toEqual({ code: 'truncated_call', message: expect.stringContaining(reason) });
    },
  );

  it('runs nothing beside a refusal', () => {
    expect(codes(format.parse(completion('stop', { refusal: 'No.' })))).toEqual(['truncated_call']);
  });

  it('leaves custom calls alone, and passes on arguments that came as an object', () => {
    const tool_calls = [
      { id: 'a', type: 'custom', custom: { name: 't', input: 'x' } },
      { id: '', type: null, function: { name: 't', arguments: { n: 1 } } },
    ];
    expect(format.parse(completion('stop', { tool_calls }))).toEqual([
      { name: 't', arguments: { n: 1 } },
    ]);
  });
});

describe('openaiChat.stream', () => {
  it.each([
    [
      'no index',
      [piece(_, 'a', 't', '{"n"'), piece(_, _, _, ':1}'), piece(_, 'b', 't', '{"n":2}')],
    ],
    ['index 0 throughout', [piece(0, 'a', 't', '{"n":1}'), piece(0, 'b', 't', '{"n":2}')]],
    ['neither index nor id', [piece(null, '', 't', '{"n":1}'), piece(null, '', 't', '{"n":2}')]],
    ['one id for both', [piece(0, 'a', 't', '{"n":1}'), piece(1, 'a', 't', '{"n":2}')]],
    [
      'interleaved pieces',
      [piece(0, 'a', 't', '{"n"'), piece(1, 'b', 't', '{"n":2}'), piece(0, _, _, ':1}')],
    ],
    [
      'interleaved pieces told apart by id',
      [piece(_, 'a', 't', '{"n"'), piece(_, 'b', 't', '{"n":2}'), piece(_, 'a', _, ':1}')],
    ],
    [
      'id and name in every piece',
      [piece(0, 'a', 't', '{"n"'), piece(0, 'a', 't', ':1}'), piece(1, 'b', 't', '{"n":2}')],
    ],
    [
      'a new id in every piece',
      [piece(0, 'a', 't', '{"n"'), piece(0, 'x', _, ':1}'), piece(1, 'b', 't', '{"n":2}')],
    ],
    [
      'a new id and the name in every piece',
      [
        ...[piece(0, 'a', 't', ''), piece(0, 'x', 't', '{"n"'), piece(0, 'y', 't', ':1}')],
        ...[piece(0, 'z', 't', ''), piece(1, 'b', 't', '{"n":2}')],
      ],
    ],
    [
      'a new index for every piece',
      [piece(0, 'a', 't', ''), piece(1, 'a', _, '{"n":1}'), piece(2, 'b', 't', '{"n":2}')],
    ],
    [
      'an object once more at its end',
      [piece(0, 'a', 't', { n: 1 }), piece(0, 'a', 't', { n: 1 }), piece(1, 'b', 't', { n: 2 })],
    ],
    [
      'the name after the arguments',
      [piece(0, 'a', _, '{"n":1}'), piece(0, _, 't', _), piece(1, 'b', 't', '{"n":2}')],
    ],
    [
      'a call sent once more at its end',
      [piece(0, 'a', 't', '{"n":1}'), piece(0, 'a', 't', '{"n":1}'), piece(1, 'b', 't', '{"n":2}')],
    ],
    ['objects as arguments', [piece(0, 'a', 't', { n: 1 }), piece(1, 'b', 't', { n: 2 })]],
    [
      'an ending after each call',
      [piece(0, 'a', 't', '{"n":1}'), END, piece(0, 'b', 't', '{"n":2}')],
    ],
  ])('reads two calls from a server that sends %s', async (_quirk, chunks) => {
    const calls = await read(...chunks);
    expect(calls.map(decoded)).toMatchObject([
      { name: 't', arguments: { n: 1 } },
      { name: 't', arguments: { n: 2 } },
    ]);
    expect(codes(calls)).toEqual([undefined, undefined]);
    const kept = format.assistantMessage(chunks).tool_calls;
    expect(kept.map(({ id, function: { arguments: args } }) => [id, args])).toEqual([
      [calls[0].id ?? '', '{"n":1}'],
      [calls[1].id ?? '', '{"n":2}'],
    ]);
  });

  it('gives the same arguments wherever they are split', async () => {
    const splits = fc.array(fc.nat(60), { maxLength: 8 });
    const property = fc.asyncProperty(
      fc.dictionary(fc.string(), fc.jsonValue()),
      splits,
      async (value, at) => {
        const text = JSON.stringify(value);
        const ends = [0, ...at.sort((a, b) => a - b), text.length + 60];
        const pieces = ends.slice(1).map((end, i) => piece(0, 'a', 't', text.slice(ends[i], end)));
        expect(await read(...pieces)).toEqual([{ id: 'a', name: 't', arguments: text }]);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it('does not take braces inside a string for the start of another call without an id', async () => {
    const texts = ['{"a":"\\"}', ...Array(20_000).fill('{ x }'), '"}'];
    const calls = await read(...texts.map((text) => piece(0, _, 't', text)));
    expect(calls).toEqual([{ name: 't', arguments: texts.join('') }]);
  });

  it.each([_, 'a'])('joins a name that comes in pieces, the second with the id %p', async (id) => {
    const calls = await read(piece(0, 'a', 'delete', ''), piece(0, id, '_draft', '{}'));
    expect(calls).toEqual([{ id: 'a', name: 'delete_draft', arguments: '{}' }]);
  });

  it.each([
    ['its id at the next index', [piece(0, 'a', 't', '{"n":1}'), piece(1, 'a', 't', '{"n":1}')]],
    ['its index without an id', [piece(0, _, 't', '{"n":1}'), piece(0, _, 't', '{"n":1}')]],
    ['its id, both without arguments', [piece(0, 'a', 't', ''), piece(1, 'a', 't', '')]],
    [
      'yet another id',
      [piece(0, 'a', 't', '{"n"'), piece(0, 'x', _, ':1}'), piece(0, 'y', 't', '{"n":1}')],
    ],
  ])('does not run a call again that comes once more under %s', async (_quirk, chunks) => {
    expect(codes(await read(...chunks))).toEqual([undefined, 'malformed_call']);
  });

  it.each([
    ['ids', [piece(0, 'a', 't', '{}'), piece(0, 'b', 't', '{}')]],
    ['indexes', [piece(0, _, 't', '{}'), piece(1, _, 't', '{}')]],
  ])('gives two equal calls that their %s tell apart', async (_by, chunks) => {
    expect(codes(await read(...chunks))).toEqual([undefined, undefined]);
  });

  it('does not run a call without the arguments that came under another index', async () => {
    const calls = await read(piece(0, 'a', 't', ''), piece(1, _, _, '{"n":1}'));
    expect(codes(calls)).toEqual(['truncated_call', 'truncated_call']);
  });

  it("runs nothing of a choice that holds the upstream provider's error", async () => {
    const error = { code: 502 };
    const calls = await read(piece(0, 'a', 't', ''), { choices: [{ error }] });
    expect(codes(calls)).toEqual(['truncated_call']);
    const choices = [{ ...completion(null).choices[0], error }];
    expect(codes(format.parse({ choices }))).toEqual(['truncated_call']);
  });

  it('distrusts a reply in which a finished call goes on', async () => {
    const calls = await read(
      piece(0, 'a', 't', '{"n":0}'),
      piece(1, 'b', 't', ''),
      piece(0, _, _, '{"n":1}'),
    );
    expect(codes(calls)).toEqual([undefined, 'truncated_call']);
  });

  it('needs another ending for a call that follows one', async () => {
    const chunks = [piece(0, 'a', 't', '{"n":0}'), END, piece(1, 'b', 't', '')];
    expect(codes(await collect(format.stream(chunks)))).toEqual([undefined, 'truncated_call']);
  });

  it('skips custom calls, other choices and the usage chunk', async () => {
    const calls = await read(
      chunk({ tool_calls: [{ index: 0, id: 'c', type: 'custom', custom: { name: 't' } }] }),
      chunk({ tool_calls: [{ index: 0, custom: { input: 'x' } }] }),
      chunk(piece(0, 'z', 't', '{}').choices[0].delta, 'length', 1),
      piece(1, 'a', 't', '{}'),
      { choices: [], usage: {} },
    );
    expect(calls).toEqual([{ id: 'a', name: 't', arguments: '{}' }]);
  });
});

describe('openaiChat.assistantMessage', () => {
  it('keeps the text, and the fields that a server wants back', () => {
    const extra_content = { google: { thought_signature: 'abc' } };
    const message = format.assistantMessage([
      chunk({ role: 'assistant', content: null, reasoning_content: 'Let me ' }),
      chunk({ role: 'assistant', content: 'One ', reasoning_content: 'see.' }),
      chunk({
        content: 'moment.',
        tool_calls: [{ id: 'a', function: { name: 't' }, extra_content }],
      }),
    ]);
    expect(message).toEqual({
      role: 'assistant',
      content: 'One moment.',
      reasoning_content: 'Let me see.',
      tool_calls: [
        { id: 'a', type: 'function', function: { name: 't', arguments: '{}' }, extra_content },
      ],
    });
  });

  it('keeps content that mixes parts and text', () => {
    const thinking = { type: 'thinking', thinking: [] };
    const chunks = [
      chunk({ content: '' }),
      chunk({ content: [thinking] }),
      chunk({ content: 'Hi' }),
    ];
    expect(format.assistantMessage(chunks).content).toEqual([
      thinking,
      { type: 'text', text: 'Hi' },
    ]);
    expect(chunks[1].choices[0].delta.content).toHaveLength(1);
  });
});

describe('openaiChat.reply', () => {
  it('labels an error, and tells the model of an image that it cannot see', () => {
    expect(format.reply([failed('No order.'), withImages])).toEqual([
      { role: 'tool', tool_call_id: 'a', content: 'Error: No order.' },
      { role: 'tool', tool_call_id: 'a', content: withImages.text },
    ]);
  });

  it('answers a call without an id under the empty id that its turn has', () => {
    expect(format.reply([{ ...ok('x'), id: 'toolbind_0' }])[0].tool_call_id).toBe('');
  });
});

describe('a stream without ids that opens a call with {}', () => {
  const REAL = '{"n":1}';
  it.each([
    ['the name again', [piece(0, _, 't', '{}'), piece(0, _, 't', REAL)]],
    ['no index', [piece(_, _, 't', '{}'), piece(_, _, 't', REAL)]],
    ['an object', [piece(0, _, 't', {}), piece(0, _, 't', { n: 1 })]],
    ['spaces', [piece(0, _, 't', '{ }'), piece(0, _, 't', REAL)]],
    ['two of them', [piece(0, _, 't', '{}'), piece(0, _, 't', '{}'), piece(0, _, 't', REAL)]],
    ['a late id', [piece(0, _, 't', '{}'), piece(0, 'a', 't', REAL)]],
    ['pieces', [piece(0, _, 't', '{}'), piece(0, _, 't', '{"n"'), piece(0, _, 't', ':1}')]],
  ])('gives one call, with the real arguments: %s', async (_case, chunks) => {
    expect(
      (await read(...chunks)).map(({ error, ...call }) => [
        error,
        typeof call.arguments === 'string' ? JSON.parse(call.arguments) : call.arguments,
      ]),
    ).toEqual([[undefined, { n: 1 }]]);
    const { tool_calls } = format.assistantMessage([...chunks, END]);
    expect(tool_calls.map((call) => call.function.arguments)).toEqual([REAL]);
  });

  it('waits for the arguments of calls that are all opened first', async () => {
    const opened = [piece(0, _, 't', '{}'), piece(1, _, 'u', '{}')];
    const calls = await read(...opened, piece(0, _, 't', REAL), piece(1, _, 'u', '{"n":2}'));
    expect(calls).toEqual([
      { name: 't', arguments: REAL },
      { name: 'u', arguments: '{"n":2}' },
    ]);
  });
});
