import { IsIn } from 'class-validator';
import fc from 'fast-check';
import { z } from 'zod';
import { jsonValue, python, seeded } from '../support/literals';
import { dtoTool, paramTool, schemaTool } from '../support/tools';

const anything = schemaTool({});

describe('arguments that are not quite JSON', () => {
  it.each([
    [
      "{'sizes': ['S', 'M'], 'gift': True, 'note': None}",
      { sizes: ['S', 'M'], gift: true, note: null },
    ],
    [`{'a': "it's True", 'b': 'say "None",]'}`, { a: "it's True", b: 'say "None",]' }],
    [String.raw`{'a': '\'\x00\u00e9\U0001F600\\n'}`, { a: "'\0é😀\\n" }],
    ["{'a': (1, 2), 'b': (1,), 'c': ()}", { a: [1, 2], b: [1], c: [] }],
    [`{'a': '''x\n'y' "z"'''}`, { a: `x\n'y' "z"` }],
    [`{'a': '${'['.repeat(100)}'}`, { a: '['.repeat(100) }],
    ['{"a": [true, "\\/,}",\n],\n}', { a: [true, '/,}'] }],
  ])('reads %s', async (text, value) => {
    expect(await anything.accepts(text)).toEqual(value);
  });

  it.each([
    ...["{'a': true}", '{"a": True, "b": null}', "{'a': 'it's'}", "{'a': 'it''s'}", '{a: 1}'],
    ...[String.raw`{"a": "C:\x64\bin"}`, String.raw`{'a': 'C:\apps'}`, String.raw`{'a': '\/'}`],
    ...["{'a': (1)}", "{'a': {1, 2}}", "{1: 'a'}", "{'a': nan}", "{'a': 1 + 1}", "{'a': 007}"],
    ...['{"a": [1,,]}', '{"a": [,]}', '{"a": 1},', "{'a': 1, 'a': 2}", "{'a': 1} # one"],
  ])('refuses %s', (text) => anything.refuses(text, 'malformed_call'));

  it('keeps the rules for numbers, keys and depth', async () => {
    const text = paramTool({ type: String });
    expect(await text.accepts(`{'x': 2.0}`)).toBe('2.0');
    expect(await text.accepts(`{'x': 12345678901234567890,}`)).toBe('12345678901234567890');
    await anything.refuses("{'__proto__': 1}");
    await anything.refuses(`{'a': ${'('.repeat(1e5)}1${',)'.repeat(1e5)}}`, 'limit_exceeded');
  });

  it('reads any value back as Python prints it, whole or in a string, and no prefix of it', () => {
    const inner = schemaTool({ properties: { x: { type: 'array' } } });
    return fc.assert(
      fc.asyncProperty(jsonValue, fc.nat(), async (x, cut) => {
        const text = python({ x });
        expect(await anything.accepts(text)).toEqual({ x });
        expect(await inner.accepts({ x: python([null, x]) })).toEqual({ x: [null, x] });
        await anything.refuses(text.slice(0, 1 + (cut % (text.length - 1))), 'truncated_call');
      }),
      seeded(300),
    );
  });
});

const MEMBERS = ['red', 'In Stock', 'mW', 'up', 'UP'] as const;
class Choice {
  @IsIn(MEMBERS) one: string;
  @IsIn(MEMBERS, { each: true }) many: string[];
}
const member = { enum: MEMBERS };

describe.each([
  ['a DTO', dtoTool(Choice)],
  ['zod', paramTool({ schema: z.object({ one: z.enum(MEMBERS), many: z.enum(MEMBERS).array() }) })],
  [
    'a plain schema',
    schemaTool({ properties: { one: member, many: { type: 'array', items: member } } }),
  ],
])('an enum of %s', (kind, tool) => {
  const args = (one, many) => (kind === 'zod' ? { x: { one, many } } : { one, many });

  it.each([
    [' red\n', 'red'],
    ['RED', 'red'],
    ['Red', 'red'],
    ['in stock', 'In Stock'],
    [' mW', 'mW'],
    ['UP ', 'UP'],
  ])('reads %j as %j, also for a list', async (sent, one) => {
    for (const many of [sent, [sent], python([sent])]) {
      expect(await tool.accepts(args(sent, many))).toEqual({ one, many: [one] });
    }
  });

  it.each(['MW', 'mw', 'rEd', 'Up', 'instock', 'red, up', ''])('refuses %j', async (sent) => {
    expect(await tool.refuses(args(sent, []))).toMatch(/one: /);
    expect(await tool.refuses(args('red', sent))).toMatch(/many: /);
  });
});

it('leaves a string as it is where any string is allowed, and makes no list of it', async () => {
  const tool = schemaTool({
    properties: {
      a: { anyOf: [member, { type: 'string' }] },
      b: { type: 'array', items: { type: 'string' } },
    },
  });
  expect(await tool.accepts({ a: 'RED' })).toEqual({ a: 'RED' });
  await tool.refuses({ b: 'red' });
});

it('takes a member as itself where a list of them is allowed too', async () => {
  const tool = paramTool({ schema: z.union([z.enum(MEMBERS), z.enum(MEMBERS).array()]) });
  expect(await tool.accepts({ x: 'RED' })).toBe('red');
});

it('picks the branch of a union by a tag in another case', async () => {
  const options = [
    z.object({ kind: z.literal('card'), id: z.number() }),
    z.object({ kind: z.literal('bank'), id: z.string() }),
  ];
  const tool = paramTool({ schema: z.union(options) });
  expect(await tool.accepts({ x: { kind: 'Card', id: '7' } })).toEqual({ kind: 'card', id: 7 });
});
