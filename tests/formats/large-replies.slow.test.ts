import { formats } from 'toolbind';
import { printedInSmallHeap } from '../support/small-heap';
import { outcomes, schemaTool } from '../support/tools';

describe.each(['openaiChat', 'openaiResponses', 'anthropic', 'bedrock', 'gemini', 'xml'])(
  'a scripted %s stream, within a 256 MB heap',
  (format) => {
    const stream = (calls, bytes) => printedInSmallHeap('streams.js', format, calls, bytes, 1000);

    it('is refused for one call of 42 MB', () => expect(stream(1, 42e6)).toBe('limit_exceeded'));

    it('runs none of a thousand writes that add up to 42 MB', () => {
      expect(stream(1000, 42e3)).toMatch(/^(truncated_call|limit_exceeded| )+$/);
    });

    it('runs calls below the limits', () => expect(stream(2, 4e6)).toBe('ok'));
  },
);

// Small pieces cost the most memory, and millions of them take seconds. So they go once through
// each way of collecting text: the other formats share that of openaiChat.
it.each([
  ['openaiChat', 1000, 42e3],
  ['gemini', 1, 42e6],
  ['xml', 1, 42e6],
])('%s: %d calls of %d bytes in pieces of 8 are refused within a 256 MB heap', (...stream) => {
  expect(printedInSmallHeap('streams.js', ...stream, 8)).toMatch('limit_exceeded');
});

it.each([
  [4e6, 'limit_exceeded'],
  [8e5, 'malformed_call'],
])('%d bytes of empty invokes are answered within a 256 MB heap', (bytes, code) => {
  expect(printedInSmallHeap('invokes.js', bytes)).toBe(code);
});

it('a long list of XML results is written like a short one', async () => {
  const results = await schemaTool({}).dispatcher.dispatch(Array(1001).fill({ name: 'echo' }));
  const [opening, ...lines] = formats.xml.reply(results.slice(0, 1)).split('\n');
  const closing = lines.pop();
  const expected = [opening, ...Array(1001).fill(lines).flat(), closing];
  expect(formats.xml.reply(results)).toBe(expected.join('\n'));
});

describe('a stream that never ends', () => {
  const piece = 'x'.repeat(2 ** 20);
  const chat = (args) => ({
    choices: [
      { delta: { tool_calls: [{ index: 0, function: { name: 'echo', arguments: args } }] } },
    ],
  });

  it.each([
    ['openaiChat', chat('{"a":"'), chat(piece)],
    ['xml', '<invoke name="echo"><a>', piece],
  ])('is left as soon as it is too large (%s)', async (format, first, next) => {
    let pieces = 0;
    function* events() {
      for (yield first; ++pieces < 100;) yield next;
    }
    const results = await schemaTool({}).dispatcher.dispatch(formats[format].stream(events()));
    expect([outcomes(results), pieces]).toEqual([['limit_exceeded'], 32]);
  });
});

it('a streamed call may be as large as a raised limit allows', async () => {
  const { dispatcher } = schemaTool({}, { limits: { maxArgumentBytes: 8e6 } });
  const call = { id: 'a', function: { name: 'echo', arguments: `{"a":"${'x'.repeat(6e6)}"}` } };
  const chunk = { choices: [{ delta: { tool_calls: [call] }, finish_reason: 'tool_calls' }] };
  expect(outcomes(await dispatcher.dispatch(formats.openaiChat.stream([chunk])))).toEqual(['ok']);
});
