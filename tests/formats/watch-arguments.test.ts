import { Dispatcher, formats, ToolInfo, ToolRegistry } from 'toolbind';
import { describeWithCorpus, readCorpus } from '../support/corpus';
import { collect, decoded } from './scripted/calls';
import { providers } from './scripted/providers';

/** Dispatches a stream. Gives the events, and by id the text that the pieces add up to. */
async function watch(stream) {
  const registry = ToolRegistry.of();
  registry.register(new ToolInfo('note', 'Keeps a note.', { type: 'object' }), () => 'kept');
  const events = [];
  await new Dispatcher({ registry }).dispatch(stream, { onEvent: (event) => events.push(event) });
  const texts = {};
  for (const { type, id, delta } of events) {
    if (type === 'arguments') texts[id] = (texts[id] ?? '') + delta;
  }
  const ids = events.filter(({ type }) => type === 'result').map(({ id }) => id);
  return { events, texts, ids };
}

describe.each(['anthropic', 'bedrock', 'geminiInteractions', 'openaiChat', 'openaiResponses'])(
  'formats.%s',
  (name) => {
    const { format, scripted } = providers[name];
    const calls = [
      { id: 'c1', name: 'note', input: { text: 'é "one"' } },
      { id: 'c2', name: 'note', input: { text: 'two' } },
    ];

    it('reports each call’s arguments before the call, under its id', async () => {
      const { events, texts, ids } = await watch(
        format.stream(scripted.events({ text: 'So.', calls })),
      );
      expect(ids).toEqual(['c1', 'c2']);
      for (const { id, input } of calls) {
        expect(JSON.parse(texts[id])).toEqual(input);
        const own = events.filter((event) => event.id === id);
        expect(own.map(({ type }) => type).join(' ')).toMatch(/^(arguments )+call start result$/);
        expect(own.every((event) => event.name === 'note')).toBe(true);
      }
    });
  },
);

describe('formats.openaiChat', () => {
  const stream = (...pieces) =>
    formats.openaiChat.stream([
      ...pieces.map((piece) => ({ choices: [{ delta: { tool_calls: [piece] } }] })),
      { choices: [{ delta: {}, finish_reason: 'tool_calls' }] },
    ]);

  it('holds pieces back until a late id has come', async () => {
    const { texts, ids } = await watch(
      stream(
        { index: 0, function: { name: 'note', arguments: '{"a"' } },
        { index: 0, id: 'late', function: { arguments: ':1' } },
        { index: 0, function: { arguments: '}' } },
      ),
    );
    expect({ texts, ids }).toEqual({ texts: { late: '{"a":1}' }, ids: ['late'] });
  });

  it('keeps interleaved calls apart, and leaves out custom calls and repeated arguments', async () => {
    const { texts } = await watch(
      stream(
        { index: 0, id: 'x', type: 'custom', custom: { name: 'sql', input: 'select' } },
        { index: 1, id: 'a', function: { name: 'note', arguments: '{"a"' } },
        { index: 2, id: 'b', function: { name: 'note', arguments: '{"b"' } },
        { index: 1, function: { arguments: ':1}' } },
        { index: 2, function: { arguments: ':2}' } },
        { index: 2, function: { arguments: '{"b":2}' } },
      ),
    );
    expect(texts).toEqual({ a: '{"a":1}', b: '{"b":2}' });
  });
});

describe('formats.gemini', () => {
  const chunk = (functionCall) => ({ candidates: [{ content: { parts: [{ functionCall }] } }] });
  const stream = (...pieces) =>
    formats.gemini.stream([
      chunk({ name: 'note', args: { whole: true } }),
      chunk({ name: 'note', willContinue: true }),
      ...pieces.map((piece) => chunk({ partialArgs: [piece], willContinue: true })),
      chunk({}),
      { candidates: [{ finishReason: 'STOP' }] },
    ]);

  it('writes streamed values as JSON text', async () => {
    const { texts, ids } = await watch(
      stream(
        { jsonPath: '$.text', stringValue: 'a "b', willContinue: true },
        { jsonPath: '$.text', stringValue: '"\n', willContinue: true },
        { jsonPath: '$.text' },
        { jsonPath: '$.rows[0].n', numberValue: 1 },
        { jsonPath: '$.rows[0].tags[0]', stringValue: 'x' },
        { jsonPath: '$.rows[1].n', nullValue: null },
        { jsonPath: '$.done', boolValue: false },
      ),
    );
    const value = { text: 'a "b"\n', rows: [{ n: 1, tags: ['x'] }, { n: null }], done: false };
    expect(texts).toEqual({ [ids[1]]: JSON.stringify(value) });
  });

  it('breaks off rather than misplace a value that comes out of order', async () => {
    const { texts, ids, events } = await watch(
      stream(
        { jsonPath: '$.a.x', numberValue: 1 },
        { jsonPath: '$.b', numberValue: 2 },
        { jsonPath: '$.a.y', numberValue: 3 },
      ),
    );
    expect(texts).toEqual({ [ids[1]]: '{"a":{"x":1},"b":2' });
    expect(events.findLast(({ type }) => type === 'call').arguments).toEqual({
      a: { x: 1, y: 3 },
      b: 2,
    });
  });
});

describe('formats.xml', () => {
  const first = '<tool_name>note</tool_name><parameters><text>a &lt; b</text></parameters>';
  const second = '<parameter name="text">two</parameter>';
  const block = `<function_calls><invoke>${first}</invoke>\n<invoke name="note">${second}</invoke>`;

  it.each([1, 7, 1000])('reports the text inside each invoke, from pieces of %i', async (size) => {
    const pieces = block.match(new RegExp(`.{1,${size}}`, 'gs'));
    const { events, texts, ids } = await watch(formats.xml.stream(pieces));
    expect(texts).toEqual({ [ids[0]]: first, [ids[1]]: second });
    expect(events.every(({ name }) => name === 'note')).toBe(true);
  });

  it('does not report an example or a thought under a real call’s id', async () => {
    const example = '<invoke name="note">{"example":1}</invoke>';
    const reply = `<think><function_calls>${example}</think>Like ${example}, so: ${block}`;
    const { texts, ids } = await watch(formats.xml.stream([...reply]));
    expect(texts).toEqual({ [ids[0]]: first, [ids[1]]: second });
  });
});

describeWithCorpus('recorded provider streams', () => {
  it('have pieces that add up to their calls', async () => {
    const seen = new Set();
    for (const { provider, events } of readCorpus('provider-responses.jsonl')) {
      if (!events) continue;
      const format = formats[provider.replace(/-(.)/, (_, letter) => letter.toUpperCase())];
      const stream = format.stream(events);
      const pieces = [];
      stream.watchArguments((piece) => pieces.push(piece));
      const calls = await collect(stream);
      for (const position of new Set(pieces.map((piece) => piece.position))) {
        const own = pieces.filter((piece) => piece.position === position);
        const { id, name, arguments: args } = decoded(calls[position]);
        expect(own.filter((piece) => piece.id !== id || piece.name !== name)).toEqual([]);
        expect(JSON.parse(own.map(({ delta }) => delta).join(''))).toEqual(args);
        seen.add(provider);
      }
    }
    expect(seen.size).toBe(5);
  });
});
