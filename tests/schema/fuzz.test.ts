import fc from 'fast-check';
import { z } from 'zod';
import { ShipOrderDto } from '../../samples/order-support/dto';
import { dtoTool, echoTool, schemaTool } from '../support/tools';

const RUNS = { seed: 20261225, numRuns: 1000 };
const MODEL_MISTAKES = ['malformed_call', 'truncated_call', 'invalid_arguments', 'limit_exceeded'];
const anything = schemaTool({});
const typed = [
  dtoTool(ShipOrderDto),
  schemaTool(dtoTool(ShipOrderDto).schema),
  echoTool([{ schema: z.object({ id: z.number(), address: z.array(z.string()).optional() }) }]),
];

const pieces = fc.constantFrom(
  ...[
    '{',
    '}',
    '[',
    ']',
    ':',
    ',',
    '"',
    '\\',
    '\\"',
    '```',
    'json',
    '\n',
    ' ',
    '-',
    '.',
    'e',
    '0',
    '\ud83d',
  ],
  ...[
    '{"id":',
    '"address":',
    '"A-1042"',
    '"__proto__"',
    '"constructor"',
    'null',
    'true',
    '1e999',
    '99999999999999999999',
  ],
);
const keys = fc.constantFrom('id', 'address', 'city', 'speed', 'toString', '__proto__');

describe('the argument reader', () => {
  it('answers any text or value with a result or a mistake, never an internal error', async () => {
    const text = fc.array(pieces, { maxLength: 14 }).map((parts) => parts.join(''));
    const value = fc.anything({
      key: keys,
      withBigInt: true,
      withDate: true,
      withNullPrototype: true,
      withObjectString: true,
    });
    await fc.assert(
      fc.asyncProperty(
        fc.oneof(text, value, fc.dictionary(keys, fc.oneof(value, text))),
        async (args) => {
          for (const tool of [anything, ...typed]) {
            const { error, text } = await tool.call(args);
            expect([undefined, ...MODEL_MISTAKES]).toContain(error?.code);
            expect(text.isWellFormed()).toBe(true);
          }
        },
      ),
      RUNS,
    );
  });

  it('reads any JSON object whole, and no prefix of it as other arguments', async () => {
    const object = fc
      .dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 })
      .map((value) => JSON.stringify(value));
    const wrap = fc.constantFrom(
      (text) => text,
      JSON.stringify,
      (text) => `\`\`\`json\n${text}\n\`\`\``,
    );
    await fc.assert(
      fc.asyncProperty(object, wrap, async (text, wrapped) => {
        fc.pre(!text.includes('"__proto__"'));
        const whole = wrapped(text);
        expect(await anything.accepts(whole)).toEqual(JSON.parse(text));
        // The empty prefix means "no arguments": only the format can know that it was cut off.
        for (let length = 1; length < whole.length; length++) {
          expect((await anything.call(whole.slice(0, length))).status).toBe('error');
        }
      }),
      { ...RUNS, numRuns: 150 },
    );
  });
});
