import { echoTool, paramTool, schemaTool } from '../support/tools';

const REFUSED = Symbol('refused');

/** The `type` option, the same as JSON Schema, and pairs of JSON text and what the tool gets. */
const CASES = [
  [
    String,
    { type: 'string' },
    [
      ['" a "', ' a '],
      ['"{\\"on\\":1}"', '{"on":1}'],
      ['"null"', 'null'],
      ['42', '42'],
      ...['2.0', '100.00', '1e3', '-0', '-7.0'].map((text) => [text, text]),
      ['12345678901234567890', '12345678901234567890'],
      ['1.5', REFUSED],
      ['true', REFUSED],
      ['{}', REFUSED],
      ['["a"]', REFUSED],
      ['null', REFUSED],
    ],
  ],
  [
    'integer',
    { type: 'integer' },
    [
      ['"381"', 381],
      ['" -7\\n"', -7],
      ['"4.0"', 4],
      ['1e3', 1000],
      ['9007199254740991', 2 ** 53 - 1],
      ...['""', '" "', '"12abc"', '"1.5"', '1.5', '"0x10"', '"1,000"', 'true', '[1]', '1e300'].map(
        (text) => [text, REFUSED],
      ),
      ...['9007199254740993', '"9007199254740993"', '1.00000000000000000001', '"1e-400"'].map(
        (text) => [text, REFUSED],
      ),
    ],
  ],
  [
    Number,
    { type: 'number' },
    [
      ['"-1.5e2"', -150],
      ['3.14159265358979323846', Math.PI],
      ['5972000000000000000000000', 5.972e24],
      ...['"NaN"', '"Infinity"', '1e400', '9007199254740993', '""'].map((text) => [text, REFUSED]),
    ],
  ],
  [
    Boolean,
    { type: 'boolean' },
    [
      ['"false"', false],
      ['"True"', true],
      ...['"yes"', '"0"', '1', '""'].map((text) => [text, REFUSED]),
    ],
  ],
  [
    ['integer'],
    { type: 'array', items: { type: 'integer' } },
    [
      ['"[14, 15]"', [14, 15]],
      ['["1", 2]', [1, 2]],
      ['[]', []],
      ...['14', '"14, 15"', '"[14, 1"', '[null]', '"{}"'].map((text) => [text, REFUSED]),
    ],
  ],
  [
    Object,
    { type: 'object' },
    [
      ['"{\\"a\\":\\"1\\"}"', { a: '1' }],
      ['{"constructor":{"toString":1}}', { constructor: { toString: 1 } }],
      ...['[]', '{"id":9007199254740993}', '{"a":{"__proto__":{}}}', '"{\\"a\\":1,\\"a\\":2}"'].map(
        (text) => [text, REFUSED],
      ),
    ],
  ],
];

async function expectReading(tool, text, expected, pick = (value) => value) {
  const args = `{"x":${text}}`;
  if (expected === REFUSED) await tool.refuses(args);
  else expect(pick(await tool.accepts(args))).toEqual(expected);
}

describe.each(CASES)('%p, decorated or as %j', (type, schema, pairs) => {
  const decorated = paramTool({ type });
  const plain = schemaTool({ properties: { x: schema }, required: ['x'] });
  it.each(pairs)('reads %s as %p', async (text, expected) => {
    await expectReading(decorated, text, expected);
    await expectReading(plain, text, expected, (args) => args.x);
  });
});

class Money {
  constructor(readonly cents: number) {}
  static fromString(text) {
    if (text === 'free') return new Error('Nothing is free.');
    if (!/^\$\d+$/.test(text)) throw new Error('Write it as $12.');
    return new this(Number(text.slice(1)) * 100);
  }
}

describe('types that only a decorated tool has', () => {
  it.each([
    [Date, '"2026-02-28"', new Date('2026-02-28T00:00:00Z')],
    [Date, '"2026-02-28 10:30+0100"', new Date('2026-02-28T09:30:00Z')],
    [Date, '"2024-02-29T10:30:15.250000Z"', new Date('2024-02-29T10:30:15.250Z')],
    [Date, '"2026-02-30"', REFUSED],
    [Date, '"2026-02-28T10:30:00"', REFUSED],
    [Date, '"2026-02-28T10:30:00.1234Z"', REFUSED],
    [Date, '"03/04/2026"', REFUSED],
    [Date, '1700000000', REFUSED],
    ['u8', '255', 255],
    ['u8', '256', REFUSED],
    ['i32', '-2147483649', REFUSED],
    ['f32', '1e39', REFUSED],
    ['i64', '-9223372036854775808', -(2n ** 63n)],
    ['i64', '9223372036854775808', REFUSED],
    ['u64', '"18446744073709551615"', 2n ** 64n - 1n],
    [BigInt, '7', 7n],
    [BigInt, '""', REFUSED],
    [Money, '"$12"', new Money(1200)],
    [[[Money]], '[["$1"]]', [[new Money(100)]]],
  ])('%p reads %s as %p', (type, text, expected) =>
    expectReading(paramTool({ type }), text, expected),
  );

  it('refuses a large integer that an SDK has already rounded', async () => {
    expect(await paramTool({ type: 'i64' }).refuses({ x: 2 ** 60 })).toMatch(
      /in quotes.*may be rounded/,
    );
  });

  it('passes on why fromString rejected a text', async () => {
    const tool = paramTool({ type: Money });
    expect(await tool.refuses({ x: '12' })).toBe(
      'x: expected text for a Money, got "12": Write it as $12.',
    );
    expect(await tool.refuses({ x: 'free' })).toMatch(/Nothing is free/);
  });

  it('converts to the member of an enum, but not to a near one', async () => {
    expect(await paramTool({ enum: [1, 2] }).accepts({ x: '2' })).toBe(2);
    expect(await paramTool({ type: [String], enum: ['s', 'm'] }).refuses({ x: ['xs'] })).toBe(
      'x[0]: expected one of "s" or "m", got "xs".',
    );
  });
});

describe('a whole number for a string', () => {
  const tool = schemaTool({
    properties: { n: { type: 'integer' }, list: { type: 'array', items: { type: 'string' } } },
  });

  it.each([
    '{"n":2.0,"list":[2,2.00,"\\" 2.0"]}',
    '```json\n{"n":2.0,"list":[2,2.00,"\\" 2.0"]}\n```',
    JSON.stringify('{"n":2.0,"list":[2,2.00,"\\" 2.0"]}'),
    JSON.stringify({ n: 2, list: '[2,2.00,"\\" 2.0"]' }),
    { n: 2, list: '[2,2.00,"\\" 2.0"]' },
  ])('keeps the digits that its own place has in %j', async (args) => {
    expect(await tool.accepts(args)).toEqual({ n: 2, list: ['2', '2.00', '" 2.0'] });
  });

  it('picks the member of an enum that is written that way, if there is one', async () => {
    expect(await paramTool({ enum: ['2', '2.0'] }).accepts('{"x":2.0}')).toBe('2.0');
    expect(await paramTool({ enum: ['1', '2'] }).accepts('{"x":2.0}')).toBe('2');
  });
});

describe('null', () => {
  it('means absent on an optional parameter, so that the default applies', async () => {
    expect(await paramTool({ type: 'integer', default: 1 }).accepts({ x: null })).toBe(1);
    expect(
      await schemaTool({ properties: { x: { type: 'integer' } } }).accepts({ x: null }),
    ).toEqual({});
  });

  it('is a value on a nullable one, and may be text where text is not allowed', async () => {
    const tool = paramTool({ type: Boolean, nullable: true });
    expect([await tool.accepts({ x: null }), await tool.accepts({ x: 'null' })]).toEqual([
      null,
      null,
    ]);
    expect(await paramTool({ type: String, nullable: true }).accepts({ x: 'null' })).toBe('null');
    await tool.refuses({});
  });

  it('never shares a default between calls', async () => {
    const tool = paramTool({ type: [String], default: ['a'] });
    (await tool.accepts({})).push('b');
    expect(await tool.accepts({})).toEqual(['a']);
  });
});

describe('the text of the arguments', () => {
  const tool = echoTool(['shelf', { type: String, default: 'none' }]);

  it.each([undefined, null, '', ' \n', '{}', '""', 'null'])(
    '%j means no arguments',
    async (args) => {
      expect(await tool.accepts(args)).toBe('none');
    },
  );

  it.each([
    '"{\\"shelf\\":\\"B4\\"}"',
    '```json\n{"shelf":"B4"}\n```',
    '```\r\n{"shelf":"B4"}\r\n```\n',
    '\uFEFF{"shelf":"B4"}',
  ])('%j is unwrapped', async (args) => {
    expect(await tool.accepts(args)).toBe('B4');
  });

  it.each([
    ['[4,5]', /must be a JSON object, got an array of 2 items/],
    ["{shelf: 'B4'}", /not valid JSON: .* at position 1/],
    ['{"shelf":"B4"}{"shelf":"B5"}', /not valid JSON/],
    ['Here: {"shelf":"B4"}', /not valid JSON/],
    ['```json\n{"shelf":"B4"}', /not valid JSON/],
    ['{"shelf":"B4","sh\\u0065lf":"B5"}', /"shelf" appears twice/],
    [JSON.stringify(JSON.stringify('{"shelf":"B4"}')), /must be a JSON object/],
  ])('%j is not repaired', async (args, message) => {
    expect(await tool.refuses(args, 'malformed_call')).toMatch(message);
  });

  it.each(['{"shelf":"Do not resta', '{"shelf":"B4"', '{"shelf":', '{'])(
    '%j was cut off',
    async (args) => {
      expect(await tool.refuses(args, 'truncated_call')).toMatch(/ends before it is complete/);
    },
  );

  const WHOLE = '{ "a" : [-1.5e+10, 0, true, false, null, {}, []], "b\\u00e9\\n": "x\\"y" }';

  it('is cut off wherever it ends early', async () => {
    for (let end = 1; end < WHOLE.length; end++) {
      await tool.refuses(WHOLE.slice(0, end), 'truncated_call');
    }
  });

  it.each(['{"a":tx', '{"a":01', '{"a":1.e', '{"a":"\\x', '{"a":"\n"', '{"a" 1', '{"a":[1}', '{,'])(
    '%j is wrong before it ends',
    (args) => tool.refuses(args, 'malformed_call'),
  );

  it('is JSON inside a value exactly when JSON.parse says so, a trailing comma aside', async () => {
    const inner = paramTool({ type: Object });
    for (let at = 0; at < WHOLE.length; at++) {
      for (const character of ['', ...'"\\,:0.e-]} ']) {
        const text = WHOLE.slice(0, at) + character + WHOLE.slice(at + 1);
        const parsed = await Promise.resolve(text.replace(/,\s*([\]}])/, '$1'))
          .then(JSON.parse)
          .catch(() => undefined);
        expect([text, (await inner.call({ x: text })).value]).toEqual([text, parsed]);
      }
    }
  });

  it('quotes no control character back', async () => {
    const texts = [
      await tool.refuses('\u001b[2J\u009b', 'malformed_call'),
      await tool.refuses({ '\u001b[2J\n': 1, shelf: ['\u009b'] }),
    ];
    expect([...texts.join('')].filter((c) => /\p{Cc}/u.test(c) && c !== '\n')).toEqual([]);
  });
});
