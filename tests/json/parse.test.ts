import fc from 'fast-check';
import { jsonValue, python, seeded } from '../support/literals';
import { paramTool, schemaTool } from '../support/tools';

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

it.each([
  [
    '{"a":"1","note":"line 3\n4"}',
    'at position 23, a string has a raw line break. Write it as \\n.',
  ],
  ['{"note":"\\"a\\"\tb"}', 'a raw tab. Write it as \\t.'],
  ['{"note":"a\u001bb"}', 'a raw control character. Write it as \\u001b.'],
  ['{"path":"C:\\data"}', 'a backslash that starts no escape. Write a backslash as \\\\.'],
  ['{"a":"1",\u0001}', 'unexpected'],
])('the cause is named in %j', async (text, cause) => {
  expect(await schemaTool({}).refuses(text, 'malformed_call')).toContain(cause);
});
