import fc from 'fast-check';
import { defineTool, ToolContent } from 'toolbind';
import { ABOUT, dispatcherOf } from '../support/tools';
import { resultOf, textOf } from './returning';

const rows = (count) => Array.from({ length: count }, (_, id) => ({ id, name: 'n'.repeat(90) }));
const within = (maxResultChars) => ({ limits: { maxResultChars } });
const cut = async (value, limit) => JSON.parse(await textOf(value, within(limit)));
const missing = (note) => Number(/\[… (\d+) more [^\]]*\]$/.exec(note)[1]);

describe('a result that is too long', () => {
  it('is cut between items, keeps what stands beside them, and says what is missing', async () => {
    const page = { rows: rows(5000), total: 5000, meta: { hasNextPage: true, cursor: 'c' } };
    const { rows: kept, ...rest } = JSON.parse(await textOf(page));
    const note = kept.pop();
    expect(rest).toEqual({ total: 5000, meta: page.meta });
    expect(kept).toEqual(page.rows.slice(0, 5000 - missing(note)));
    expect(kept.length).toBeGreaterThan(1700);
    expect(note).toMatch('longer than 200000 characters. For the rest, ask for less at a time.');
  });

  it('loses from its largest lists first', async () => {
    const json = await cut({ a: rows(900), few: rows(5), b: rows(100) }, 5000);
    expect(json.few).toEqual(rows(5));
    expect(json.a.length).toBe(json.b.length);
    expect(json.a.length - 1 + missing(json.a.at(-1))).toBe(900);
  });

  it('is cut inside an item that is too long by itself', async () => {
    const [first, note] = await cut([{ text: 'é"'.repeat(5000), id: 7 }, 1, 2], 1000);
    expect([first.id, missing(note)]).toEqual([7, 2]);
    expect(first.text.indexOf('[…') + missing(first.text)).toBe(10_000);
  });

  it('is cut between the members of a dictionary, which stay whole', async () => {
    const { '…': note, ...kept } = await cut({ ...rows(1000) }, 5000);
    expect(kept).toEqual({ ...rows(1000 - missing(note)) });
  });

  it('stays JSON if it was JSON text, with the digits that it had', async () => {
    const text = `{\n "ids": [${Array(500).fill('7301234567890123457').join(', ')}],\n "n": 500\n}`;
    for (const value of [text, new ToolContent(text)]) {
      expect(await textOf(value, within(100))).toBe(
        '{"ids":[7301234567890123457,7301234567890123457,"[… 498 more items]"],"n":500}',
      );
    }
  });

  it('stays JSON if middleware made it long', async () => {
    const middleware = async (_call, _context, next) => ({
      ...(await next()),
      text: JSON.stringify({ rows: rows(100), total: 100 }),
    });
    const { text } = await resultOf(1, { ...within(1000), middleware });
    expect(JSON.parse(text).total).toBe(100);
  });

  it.each(['[INFO] started [ok]', '{"a":1}\n{"a":2}\n{"a":3}', '[not, json, at, all, here, x]'])(
    'is cut as text if it only looks like JSON: %j',
    async (text) => {
      const long = text.replace(/^./, (opening) => opening + 'x'.repeat(300));
      expect(await textOf(long, within(200))).toBe(
        `${long.slice(0, 200)}\n[The result was cut: it is longer than 200 characters.]`,
      );
    },
  );
});

describe("a tool's own maxResultChars", () => {
  const toolWith = (maxResultChars) =>
    defineTool({ name: 'list', description: ABOUT, maxResultChars, run: () => rows(50) });
  const lengthUnder = async (own, general) => {
    const dispatcher = dispatcherOf(toolWith(own), within(general));
    return JSON.parse((await dispatcher.dispatch([{ name: 'list' }]))[0].text).length;
  };

  it("lowers or raises the dispatcher's", async () => {
    expect(await lengthUnder(500, 100_000)).toBeLessThan(6);
    expect(await lengthUnder(100_000, 500)).toBe(50);
    expect(await lengthUnder(Infinity, 500)).toBe(50);
  });

  it.each([0, 1.5, NaN, '100'])('cannot be %p', (limit) => {
    expect(() => toolWith(limit).info).toThrow('maxResultChars must be a whole number');
  });
});

/** Fails unless `part` is `whole` with parts left out, and each note counts them rightly. */
function expectPartOf(part, whole, seen) {
  if (JSON.stringify(part) === JSON.stringify(whole)) return;
  if (['[…]', '…', ''].includes(part)) return void seen.add('nothing');
  if (typeof whole === 'string') {
    seen.add('text');
    expect(part.startsWith(`${whole.slice(0, whole.length - missing(part))}[… `)).toBe(true);
    return;
  }
  const isList = Array.isArray(whole);
  const kept = Object.entries(part);
  const hasNote = isList ? /^"\[… \d+ more item/.test(JSON.stringify(part.at(-1))) : '…' in part;
  const left = hasNote ? missing(isList ? kept.pop()[1] : part['…']) : 0;
  const members = kept.filter(([key]) => key !== '…');
  seen.add(isList ? 'list' : hasNote ? 'dictionary' : 'object');
  expect(members.length + left).toBe(Object.keys(whole).length);
  for (const [key, member] of members) expectPartOf(member, whole[key], seen);
}

it('for any JSON value, the text parses, is within its limit, and is a true part', async () => {
  const text = fc.string({ unit: 'grapheme', maxLength: 300, size: 'max' });
  const { value } = fc.letrec((tie) => ({
    any: fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 1 }), text, tie('value')),
    value: fc.oneof(
      fc.array(tie('any'), { maxLength: 12 }),
      fc.dictionary(fc.string(), tie('any'), { maxKeys: 12, noNullPrototype: true }),
    ),
  }));
  const seen = new Set();
  const limits = fc.oneof(fc.integer({ min: 3, max: 200 }), fc.integer({ min: 200, max: 4000 }));
  const property = fc.asyncProperty(value, limits, fc.boolean(), async (value, limit, asText) => {
    const whole = JSON.stringify(value);
    const text = await textOf(asText ? whole : value, within(limit));
    expect(text.length).toBeLessThanOrEqual(limit);
    if (whole.length <= limit) expect(text).toBe(whole);
    expectPartOf(JSON.parse(text), JSON.parse(whole), seen);
  });
  await fc.assert(property, { seed: 25, numRuns: 600 });
  expect([...seen].sort()).toEqual(['dictionary', 'list', 'nothing', 'object', 'text']);
});
