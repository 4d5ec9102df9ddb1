import { xml } from '../../../src/formats/xml';
import { block, invoke, tool } from './writing-calls';

const string = { type: 'string' };
const list = (items) => ({ type: 'array', items });
const object = (properties) => ({ type: 'object', properties });
const either = (...type) => ({ type });
const line = object({ sku: string, tags: list(string) });
const tagged = (kind, data) => object({ kind: { const: kind }, data });

function read(parameters, schema) {
  const calls = xml.parse(block(invoke(parameters)), schema && [tool({ v: schema })]);
  expect(calls).toHaveLength(1);
  return calls[0];
}

describe('reading a string', () => {
  it.each([
    ['entities', 'a &lt; b &amp;amp; &#233;&#x1F600;', 'a < b &amp; é😀'],
    ['CDATA', '<![CDATA[</v></parameters></invoke> &amp;]]>', '</v></parameters></invoke> &amp;'],
    ['its own lines', '\n  indented\n\n    ', '  indented\n'],
    ['its own lines on Windows', '\r\none\r\ntwo\r\n', 'one\r\ntwo'],
    ['an indented CDATA section', '\n    <![CDATA[ a ]]>\n  ', ' a '],
    ['only layout', '\n  ', ''],
  ])('decodes one with %s', (_, written, value) => {
    expect(read(`<v>${written}</v>`, string).arguments).toEqual({ v: value });
  });

  it.each([
    '\t- milk\n\t- eggs\n',
    'a && b &lt; c',
    '&nbsp;&amp;',
    '&#0;&amp;',
    'if (a <b && c> d) List<T>',
    '<p>Salt &amp; pepper</p>',
    '<v>inner</v> and <v>more</v>',
    'Dear <v>,',
    'End with </invoke> or </function_calls>.',
    `Like this: ${block(invoke('<v>1</v>'))}`,
    '<think>aloud',
    'null',
  ])('keeps %j as it is, with or without a schema', (value) => {
    expect(read(`<v>${value}</v>`, string).arguments).toEqual({ v: value });
    expect(read(`<v>${value}</v>`).arguments).toEqual({ v: value });
  });

  it.each(['\n\t- milk\n', '<p>Salt &amp; pepper</p>', 'a &amp; b', '<![CDATA[ open'])(
    'keeps %j verbatim in the attribute style',
    (v) => {
      const text = `<invoke name="save"><parameter name="v">${v}</parameter></invoke>`;
      expect(xml.parse(text, [tool({ v: string })])).toEqual([{ name: 'save', arguments: { v } }]);
    },
  );
});

describe('reading other values', () => {
  it.each([
    ['a number, as text', '<v> 42 </v>', { type: 'integer' }, ' 42 '],
    ['JSON, as text', '<v>["a &amp; b"]</v>', list(string), '["a & b"]'],
    ['items', '<v>\n <item>a</item> <!-- <x/> -->\n <item/>\n</v>', list(string), ['a', '']],
    ['items of any one name', '<v><tag><b>a</b></tag></v>', list(string), ['<b>a</b>']],
    ['one element per item', '<v>a</v><v>b</v>', list(string), ['a', 'b']],
    ["one item's properties", '<v><sku>a</sku></v>', list(line), [{ sku: 'a' }]],
    ['objects', '<v><item><sku>a</sku><tags/></item></v>', list(line), [{ sku: 'a', tags: [] }]],
    ['a property called item', '<v><item>a</item></v>', object({ item: string }), { item: 'a' }],
    ['an empty object', '<v>\n</v>', line, {}],
    ['an empty number', '<v/>', { type: 'number' }, ''],
    ['an empty nullable number', '<v/>', either('number', 'null'), null],
    ['an empty nullable string', '<v/>', either('string', 'null'), ''],
    ['nil', '<v nil="true"/>', either('string', 'null'), null],
    ['the text null', '<v><![CDATA[null]]></v>', either('string', 'null'), 'null'],
    ['null among allowed values', '<v>null</v>', { enum: ['a', null] }, null],
    ['null for a date', '<v>null</v>', { ...either('string', 'null'), format: 'date' }, null],
    ['text that only starts like JSON', '<v>[draft]</v>', either('string', 'array'), '[draft]'],
    ['a number where text is allowed too', '<v>42</v>', either('string', 'number'), '42'],
    ['a number beside a keyword', '<v>42</v>', { anyOf: [{ const: 'all' }, either('number')] }, 42],
    [
      'items beside a keyword',
      '<v><i>a</i></v>',
      { anyOf: [{ const: 'all' }, list(string)] },
      ['a'],
    ],
    ['a redundant type', '<v type="string">a</v>', string, 'a'],
    [
      'the branch that a tag selects',
      '<v><kind>list</kind><data><item>a</item></data></v>',
      { oneOf: [tagged('html', string), tagged('list', list(string))] },
      { kind: 'list', data: ['a'] },
    ],
  ])('reads %s', (_, written, schema, v) => {
    expect(read(written, schema)).toEqual({ name: 'save', arguments: { v } });
  });

  it('hands on parameters written as one JSON object', () => {
    expect(JSON.parse(read('{"v": ["&lt;", null]}').arguments)).toEqual({ v: ['<', null] });
  });

  it('makes __proto__ an ordinary key', () => {
    const { v } = read('<v><__proto__>x</__proto__></v>', { type: 'object' }).arguments;
    expect(Object.entries(v)).toEqual([['__proto__', 'x']]);
  });
});

describe('text with two readings', () => {
  it.each([
    ['a repeated parameter', '<v>a</v><v>b</v>', string, 'v: given 2 times'],
    ['a repeated parameter without a schema', '<v>a</v><v>b</v>', undefined, 'given 2 times'],
    ['two whole lists', '<v>["a"]</v><v>["b"]</v>', list(string), 'given 2 times'],
    ['its own closing tag', '<v>a </v> b</v>', string, 'write < as &lt;'],
    ['a forgotten closing tag', '<v>a\n<w>b</w>', string, '"v" has no closing tag'],
    ['an unclosed item', '<v><item>a<item>b</item></v>', list(string), '"item" has no closing'],
    ['text among items', '<v><item>a</item>, b</v>', list(string), '", b" stands where'],
    ['items of different names', '<v><y>1</y><x>2</x></v>', list(string), 'each item in <item>'],
    ['data in an attribute', '<v unit="kg">5</v>', string, 'not as an attribute'],
    ['nil with content', '<v nil="true">5</v>', string, 'nil and also has a value'],
    ['null for a nullable string', '<v>null</v>', either('string', 'null'), 'nil="true"'],
    ['JSON for a string or list', '<v>["a"]</v>', either('string', 'array'), 'one JSON object'],
    ['false for a string or boolean', '<v>false</v>', either('string', 'boolean'), 'JSON boolean'],
    ['long JSON for an untyped value', `<v>[${'[],'.repeat(50_000)}1]</v>`, {}, 'JSON array'],
    ['tags for an untyped value', '<v><b>a</b></v>', {}, 'text or structure'],
    [
      'a forgotten </parameter>',
      '<parameter name="v">a<parameter name="w">b</parameter>',
      string,
      '"v" has no closing tag',
    ],
  ])('refuses %s and says how to write it', (_, written, schema, advice) => {
    expect(read(written, schema)).toEqual({
      name: 'save',
      error: { code: 'malformed_call', message: expect.stringContaining(advice) },
    });
  });
});

describe('very large calls', () => {
  const deep = `${'<v>'.repeat(100_000)}1${'</v>'.repeat(100_000)}`;

  it.each([
    ['recursive', { $ref: '#' }],
    ['open', { type: 'object' }],
  ])('refuses 100,000 levels of a %s schema', (_, schema) => {
    expect(read(deep, schema).error.code).toBe('limit_exceeded');
  });

  it('reads the same levels as a string', () => {
    expect(read(deep, string).arguments.v).toBe(deep.slice(3, -4));
  });

  it('refuses more than 500,000 tags, and reads the next call', () => {
    const calls = xml.parse(block(invoke(`<v>${'<br>'.repeat(500_000)}</v>`), invoke('<v>a</v>')));
    expect(calls).toMatchObject([{ error: { code: 'limit_exceeded' } }, { arguments: { v: 'a' } }]);
  });
});
