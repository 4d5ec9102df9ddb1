import { ToolInfo, withTypeNames } from '../../../src/core/tool-info';
import { xml } from '../../../src/formats/xml';
import { tool } from './writing-calls';

const flat = (info) => xml.describeTool(info).replace(/\n */g, '');
const I32 = { type: 'integer', minimum: -(2 ** 31), maximum: 2 ** 31 - 1 };

describe('describing tools in XML', () => {
  it("writes clust's incrementer byte for byte", () => {
    const info = new ToolInfo('incrementer', 'Increments the argument by 1.', {
      type: 'object',
      properties: { value: { ...I32, description: 'Target value.' } },
      required: ['value'],
      additionalProperties: false,
    });
    expect(xml.describeTool(withTypeNames(info, { value: 'i32' }))).toBe(`<tool_description>
  <tool_name>incrementer</tool_name>
  <description>Increments the argument by 1.</description>
  <parameters>
    <parameter>
      <name>value</name>
      <type>i32</type>
      <description>Target value.</description>
    </parameter>
  </parameters>
</tool_description>`);
  });

  it("tells a bound that is narrower than the sized number's own", () => {
    const info = withTypeNames(tool({ n: { ...I32, type: ['integer', 'null'], minimum: 1 } }), {
      n: 'i32',
    });
    expect(flat(info)).toContain(
      '<type>i32 | null</type><optional>true</optional><minimum>1</minimum></parameter>',
    );
  });

  it('gives common keywords an element and keeps every other as JSON', () => {
    const info = tool(
      {
        unit: { enum: ['C', 'F'], default: 'C' },
        pair: { type: 'array', prefixItems: [{ type: 'string' }], maxItems: 2 },
        constructor: true,
      },
      { required: ['unit', 'pair', 'constructor', 'token'], minProperties: 2 },
    );
    expect(flat(withTypeNames(info, {}))).toContain(
      '<parameters>' +
        '<parameter><name>unit</name><type>string</type>' +
        '<default>C</default><enum>["C","F"]</enum></parameter>' +
        '<parameter><name>pair</name><type>array</type><maxItems>2</maxItems>' +
        '<schema>{"prefixItems":[{"type":"string"}]}</schema></parameter>' +
        '<parameter><name>constructor</name><type>any</type></parameter>' +
        '<parameter><name>token</name><type>any</type></parameter>' +
        '</parameters><schema>{"minProperties":2}</schema>',
    );
  });

  it('tells the definitions that a recursive schema refers to', () => {
    const $defs = { Node: { type: 'object', properties: { next: { $ref: '#/$defs/Node' } } } };
    const text = flat(new ToolInfo('walk', 'Walks a list.', { $ref: '#/$defs/Node', $defs }));
    expect(text).toContain('<name>next</name><type>object</type>');
    expect(text).toContain(`</parameters><schema>${JSON.stringify({ $defs })}</schema>`);
  });

  it('keeps markup in a description as text', () => {
    expect(flat(new ToolInfo('t', '</description> &amp; \0'))).toContain(
      '<description>&lt;/description&gt; &amp;amp; \ufffd</description><parameters></parameters>',
    );
  });

  it('writes a prompt that states the escaping rule and ends with the tools', () => {
    const infos = [tool({}), new ToolInfo('list', 'Lists everything.')];
    expect(xml.describe(infos)).toMatch(/^<tools>\n {2}<tool_description>.*list.*<\/tools>$/s);
    expect(xml.prompt(infos).endsWith(xml.describe(infos))).toBe(true);
    expect(xml.prompt(infos)).toContain('write & as &amp; and < as &lt;');
    expect(xml.prompt(infos)).toContain(xml.stopSequence);
  });
});
