// How a stream is cut into messages. The servers' use of memory is in message-limit.slow.test.ts.
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Dispatcher, ToolRegistry } from 'toolbind';
import { linesWithoutBulk } from '../../../src/hosts/mcp/message-limit';

const limits = { maxArgumentBytes: 100 };
const dispatcher = new Dispatcher({ registry: ToolRegistry.of(), limits });
const line = (params) => `${JSON.stringify({ method: 'tools/call', params, id: 7 })}\n`;

/** What is left of the input when it arrives in pieces of `size` bytes. */
async function pass(input, size) {
  const bytes = Buffer.from(input);
  const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  const onRefused = jest.fn();
  const output = await text(Readable.from(pieces).pipe(linesWithoutBulk(dispatcher, onRefused)));
  return { output, refused: onRefused.mock.calls.length };
}

it.each([1, 7, 1000])('passes messages on whole, from pieces of %i bytes', async (size) => {
  const input = line({ arguments: { text: 'é😀{},'.repeat(60) } }) + line({ arguments: {} });
  expect(await pass(input, size)).toEqual({ output: input, refused: 0 });
});

it('keeps the id and name of a call with too many values, and leaves its arguments too large', async () => {
  const { output } = await pass(line({ arguments: { x: Array(50).fill({}) }, name: 'save' }), 64);
  const { id, params } = JSON.parse(output);
  expect([id, params.name, params.arguments.x]).toEqual([7, 'save', undefined]);
  expect(JSON.stringify(params.arguments).length).toBeGreaterThan(limits.maxArgumentBytes);
});

it('leaves out a message whose bulk is not in its arguments, and reads the next', async () => {
  const next = line({ arguments: {} });
  const input = line({ _meta: Array(30_000).fill({}) }) + next;
  expect(await pass(input, 4096)).toEqual({ output: next, refused: 1 });
});
