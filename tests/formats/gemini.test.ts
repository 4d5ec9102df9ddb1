import { formats } from 'toolbind';
import { codes, collect } from './scripted/calls';
import { gemini as scripted } from './scripted/replies';
import { PNG } from './scripted/images';
import { failed, NO_TIFF, ok, withImages } from './scripted/results';

const format = formats.gemini;
const chunk = (functionCall, finishReason?) => scripted.chunk([{ functionCall }], finishReason);
const OPEN = chunk({ name: 't', willContinue: true });
const partial = (...partialArgs) => chunk({ partialArgs, willContinue: true });
const read = (...chunks) => collect(format.stream([...chunks, chunk({}, 'STOP')]));
const responseOf = (result) => format.reply([result])[0].parts[0].functionResponse;

describe('gemini.parse', () => {
  it.each(['SAFETY', 'MALFORMED_FUNCTION_CALL', 'CONTINUATION', 'TOO_MANY_TOOL_CALLS'])(
    'runs nothing after %s',
    (reason) => {
      expect(codes(format.parse(chunk({ name: 't' }, reason)))).toEqual(['truncated_call']);
    },
  );

  it('finds no calls in a blocked prompt or a server-side call', () => {
    expect(format.parse({ promptFeedback: { blockReason: 'SAFETY' } })).toEqual([]);
    expect(format.parse(scripted.chunk([{ toolCall: { id: 'a', args: {} } }], 'STOP'))).toEqual([]);
  });

  it('runs nothing of a chunk that holds the start of a call', () => {
    expect(codes(format.parse(OPEN))).toEqual(['truncated_call']);
  });
});

describe("gemini.stream with Vertex AI's partial arguments", () => {
  it('builds values of every kind from their paths', async () => {
    const [call] = await read(
      OPEN,
      partial({ jsonPath: '$.a[0].b', stringValue: 'he', willContinue: true }),
      partial({ jsonPath: '$.a[0].b', stringValue: 'llo' }, { jsonPath: '$.a[1]', numberValue: 0 }),
      partial({ jsonPath: "$['it\\'s.x']", boolValue: false }),
      partial(
        { jsonPath: '$["n"]', nullValue: 'NULL_VALUE' },
        { jsonPath: '$.m', nullValue: null },
      ),
    );
    const args = { a: [{ b: 'hello' }, 0], "it's.x": false, n: null, m: null };
    expect(call).toEqual({ name: 't', arguments: args });
  });

  it('keeps __proto__ as an ordinary key', async () => {
    const [call] = await read(OPEN, partial({ jsonPath: '$.__proto__.admin', boolValue: true }));
    expect(JSON.stringify(call.arguments)).toBe('{"__proto__":{"admin":true}}');
    expect({}.admin).toBeUndefined();
  });

  it.each(['', '$', '$..a', '$.list[999999999]', '$.n.deeper', '$.n', '$[0]', "$['\\q']"])(
    'does not guess where the path %p leads',
    async (jsonPath) => {
      const pieces = partial({ jsonPath: '$.n', numberValue: 1 }, { jsonPath, numberValue: 2 });
      expect(codes(await read(OPEN, pieces))).toEqual(['malformed_call']);
    },
  );

  it('does not drop whole arguments that come in the middle of a call', async () => {
    expect(codes(await read(OPEN, chunk({ args: { n: 1 } })))).toEqual(['malformed_call']);
  });

  it('runs nothing when a call or one of its strings is left open', async () => {
    const half = partial({ jsonPath: '$.text', stringValue: 'Do not resta', willContinue: true });
    expect(codes(await read(OPEN, half))).toEqual(['truncated_call']);
    expect(codes(await read(OPEN, OPEN))).toEqual(['truncated_call', 'truncated_call']);
  });
});

describe('gemini.stream', () => {
  it('takes an unspecified finish reason for none', async () => {
    const first = chunk({ name: 't' }, 'FINISH_REASON_UNSPECIFIED');
    expect(codes(await read(first))).toEqual([undefined]);
    await expect(collect(format.stream([first]))).rejects.toThrow('stopped before its end');
  });
});

describe('gemini.reply', () => {
  it('sends a result that holds $ref as text', () => {
    const text = '{"$ref":"#/components/schemas/Order"}';
    expect(responseOf(ok(text))).toEqual({ id: 'a', name: 't', response: { output: text } });
  });

  it('sends no id that Gemini did not give, and an error under its own key', () => {
    expect(responseOf({ ...failed('No order.'), id: 'toolbind_0' })).toEqual({
      name: 't',
      response: { error: 'No order.' },
    });
  });

  it('attaches images to the response', () => {
    expect(responseOf(withImages)).toMatchObject({
      response: { output: `Label:\n[image attached]\n${NO_TIFF}` },
      parts: [{ inlineData: { mimeType: 'image/png', data: PNG } }],
    });
  });
});
