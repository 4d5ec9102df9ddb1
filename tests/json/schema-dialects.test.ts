import Ajv from 'ajv/dist/2020';
import { formats, ToolInfo, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { describeWithCorpus, readCorpus } from '../support/corpus';
import { ABOUT, paramTool, schemaTool } from '../support/tools';

const only = (x, rest = {}) => schemaTool({ properties: { x }, ...rest });
const described = ({ dispatcher }) =>
  dispatcher.describe(formats.openaiChat)[0].function.parameters;
const integer = { type: 'integer' };

describe('a reference', () => {
  it.each([
    ['an anchor', '#n', { $defs: { a: { $anchor: 'n', ...integer } } }],
    ['a draft-07 anchor', '#n', { definitions: { a: { $id: '#n', ...integer } } }],
    ['a draft-04 id', 'n.json', { definitions: { a: { id: 'n.json', ...integer } } }],
    ['a URN', 'urn:a:n', { $defs: { a: { $id: 'urn:a:n', ...integer } } }],
    [
      'its own $id',
      'https://a.test/s#/$defs/n',
      { $id: 'https://a.test/s', $defs: { n: integer } },
    ],
    ['a component', '#/components/schemas/N', { components: { schemas: { N: integer } } }],
    ['an escaped name', '#/$defs/a~1b%20c', { $defs: { 'a/b c': integer } }],
    ['an item of a tuple', '#/$defs/t/items/0', { $defs: { t: { items: [integer] } } }],
    [
      'a pointer inside a bundled schema',
      'inner',
      { $defs: { n: {}, a: { $id: 'inner', $ref: '#/$defs/n', $defs: { n: integer } } } },
    ],
  ])('by %s is described, converted and enforced alike', async (_, $ref, rest) => {
    const tool = only({ $ref }, rest);
    expect(described(tool).properties.x).toEqual(integer);
    expect(tool.dispatcher.describe(formats.xml)).toContain('<type>integer</type>');
    expect(await tool.accepts({ x: '42' })).toEqual({ x: 42 });
    expect(await tool.refuses({ x: 'a' })).toBe('x: expected an integer, got "a".');
    const parameter = paramTool({ schema: { $ref, ...rest } });
    expect(await parameter.accepts({ x: '42' })).toBe(42);
    expect(described(parameter).properties.x).toEqual(integer);
  });

  it('may be dynamic', async () => {
    const tool = schemaTool({
      $dynamicAnchor: 'node',
      properties: { n: integer, next: { $dynamicRef: '#node' } },
    });
    expect(await tool.accepts({ next: { n: '1' } })).toEqual({ next: { n: 1 } });
  });

  it('may name the meta-schema, and nothing else outside', async () => {
    const tool = only({ $ref: 'http://json-schema.org/draft-07/schema#' });
    await tool.accepts({ x: { type: 'string' } });
    await tool.refuses({ x: { type: 'text' } });
    expect(() => only({ $ref: '#missing' })).toThrow(/#missing/);
  });
});

describe('allOf', () => {
  it.each([
    [{ type: ['string', 'integer'] }, integer, '42', 42],
    [{ type: 'array', items: { minimum: 1 } }, { items: integer }, ['42'], [42]],
    [{ prefixItems: [{}] }, { prefixItems: [integer] }, ['42'], [42]],
    [{ additionalProperties: {} }, { additionalProperties: integer }, { a: '42' }, { a: 42 }],
  ])('converts the same in either order: %j and %j', async (a, b, sent, x) => {
    expect(await only({ allOf: [a, b] }).accepts({ x: sent })).toEqual({ x });
    expect(await only({ allOf: [b, a] }).accepts({ x: sent })).toEqual({ x });
  });
});

describe('an older dialect', () => {
  const draft4 = { $schema: 'http://json-schema.org/draft-04/schema#', id: 'old' };
  const defs = { $defs: { n: integer } };

  it.each([
    [{ type: 'array', items: [integer], additionalItems: false }, {}, [1], [1, 2]],
    [{ type: 'number', minimum: 0, exclusiveMinimum: true }, draft4, 0.5, 0],
    [{ type: 'number', maximum: 1, exclusiveMaximum: true }, {}, 0.5, 1],
    [{ type: 'number', minimum: 0, exclusiveMinimum: false }, {}, 0, -1],
    [{ type: 'object', properties: { id: { ...integer, required: true } } }, {}, { id: 1 }, {}],
    [{ type: 'object', dependencies: { a: ['b'] } }, draft4, { a: 1, b: 1 }, { a: 1 }],
    [{ type: 'string', enum: ['a'], nullable: true }, {}, null, 'b'],
    [{ allOf: [{ $ref: '#/$defs/n' }], nullable: true }, defs, null, 'a'],
    [{ ...integer, nullable: false }, { required: ['x'] }, 1, null],
  ])('%j is enforced, and described in 2020-12', async (x, rest, good, bad) => {
    const tool = only(x, rest);
    expect(await tool.accepts({ x: good })).toEqual({ x: good });
    await tool.refuses({ x: bad });
    const fits = new Ajv({ strict: false }).compile(described(tool));
    expect([fits({ x: good }), fits({ x: bad })]).toEqual([true, false]);
  });

  it.each(['draft-4', 'draft-7', 'draft-2020-12', 'openapi-3.0'])(
    'as zod writes it for %s is enforced',
    async (target) => {
      const source = z.object({
        pair: z.tuple([z.string(), z.number().positive()]),
        time: z.string().regex(new RegExp('^\\d+\\:\\d+$')),
        either: z.union([z.boolean(), z.number()]).nullable(),
      });
      const tool = schemaTool(z.toJSONSchema(source, { target }));
      const good = { pair: ['a', 1], time: '9:30', either: null };
      expect(await tool.accepts(good)).toEqual(good);
      for (const bad of [{ pair: ['a', 0] }, { time: '930' }, { either: 'a' }]) {
        await tool.refuses({ ...good, ...bad });
      }
    },
  );
});

describe('a pattern', () => {
  it.each([
    ['^a\\:b\\-c\\_$', 'a:b-c_', 'a:b'],
    ['^[\\w-.]+$', 'a-b.c', 'a b'],
    ['^[a\\-z]$', '-', 'b'],
    ['^\\p{L}+\\:$', 'é:', 'p{L}:'],
    ['^{\\w+}$', '{a}', 'a'],
    ['^\\\\A.$', '\\A😀', 'A😀'],
  ])('%s takes %s and not %s', async (pattern, good, bad) => {
    const tool = only({ type: 'string', pattern });
    await tool.accepts({ x: good });
    expect(await tool.refuses({ x: bad })).toContain(pattern);
  });

  it.each(['\\Aabc\\Z', '[[:alpha:]]', '[\\w-.]\\p{L}'])(
    '%s is refused, not misread',
    (pattern) => {
      expect(() => only({ type: 'string', pattern })).toThrow(/not in JavaScript's syntax/);
    },
  );
});

it('format "url" looks at the scheme and the host', async () => {
  const tool = only({ type: 'string', format: 'url' });
  for (const x of ['https://example.com', 'ftp://a:b@example.com:21/c?d', 'http://example.com?a=1'])
    await tool.accepts({ x });
  for (const x of ['example.com', 'http://a/@example.com', 'http://example.com/a b', 'file:///a'])
    await tool.refuses({ x });
});

it('contains counts the items that fit, and blames no other', async () => {
  const tool = only({ type: 'array', contains: { const: 1 }, minContains: 2, maxContains: 3 });
  await tool.accepts({ x: [0, 1, 0, 1] });
  await tool.refuses({ x: [1, 1, 1, 1] });
  expect(await tool.refuses({ x: [0, 1] })).toMatch(/^x: must contain at least 2[^\n]*$/);
});

describeWithCorpus('the tools of public MCP servers', () => {
  it('all register, and can be described', () => {
    const registered = readCorpus('mcp-tools.jsonl').map(({ tool }) => {
      const info = new ToolInfo(tool.name, tool.description || ABOUT, tool.inputSchema);
      const registry = ToolRegistry.of().register(info, () => {});
      for (const format of ['openaiChat', 'anthropic', 'gemini'])
        registry.describe(formats[format]);
      return registry.get(tool.name);
    });
    expect(registered.filter(Boolean)).toHaveLength(705);
  });
});
