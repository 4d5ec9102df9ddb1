import Ajv from 'ajv/dist/2020';
import fc from 'fast-check';
import { formats, ToolDefinitionError } from 'toolbind';
import { object, sent, STRING, tool, TREE } from './schemas';

const STRICT = { strict: true };
const property = (name, schema) => sent(name, object({ p: schema }), STRICT).properties.p;
const many = (count, make) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`p${n}`, make(n)]));

describe.each(['openaiChat', 'openaiResponses', 'anthropic', 'bedrock'])('strict %s', (name) => {
  it('moves rules outside the subset into the description', () => {
    const rules = { minLength: 2, format: 'iban', pattern: '^(?!x)' };
    expect(property(name, { ...STRING, description: 'An account.', ...rules })).toEqual({
      ...STRING,
      description: `An account.\nAlso applies (JSON Schema): ${JSON.stringify(rules)}`,
    });
  });

  it('writes a tuple as an array of its members, and describes their order', () => {
    const prefixItems = [STRING, { type: 'number' }];
    const schema = property(name, { type: 'array', prefixItems, items: false });
    expect(schema.items).toEqual({ anyOf: prefixItems });
    expect(schema.description).toContain(JSON.stringify(prefixItems));
  });

  it('writes oneOf as anyOf, with shared properties in each alternative', () => {
    const oneOf = [object({ card: STRING }), object({ iban: STRING })];
    const { anyOf } = property(name, object({ owner: STRING }, { oneOf }));
    expect(anyOf.map(({ required }) => required)).toEqual([
      ['card', 'owner'],
      ['iban', 'owner'],
    ]);
  });

  it.each([
    [{ type: 'object', additionalProperties: STRING }, '"p" is an object with free keys'],
    [{ type: 'object' }, '"p" is an object with free keys'],
    [object({ q: {} }), '"p.q" allows any value'],
    [{ type: 'array' }, '"p[]" allows any value'],
    [{ type: 'integer', enum: ['1'] }, '"p" allows no value'],
    [object({ q: STRING }, { required: ['r'] }), '"p" requires "r" but does not declare it'],
  ])('refuses %j, naming the tool, the place and the reason', (schema, reason) => {
    expect(() => property(name, schema)).toThrow(ToolDefinitionError);
    expect(() => property(name, schema)).toThrow(/^ship cannot be sent to \w+ in strict mode/);
    expect(() => property(name, schema)).toThrow(reason);
  });

  it('names every tool that it refuses', () => {
    const tools = ['a', 'b'].map((id) => tool(object({ p: {} }), id));
    expect(() => formats[name].describe(tools, STRICT)).toThrow(/^a cannot.*\nb cannot/);
  });

  it('refuses unions that multiply without end', () => {
    let schema = STRING;
    for (let n = 0; n < 40; n++) {
      schema = object({ q: schema }, { anyOf: [{ minProperties: 1 }, { maxProperties: 1 }] });
    }
    expect(() => property(name, schema)).toThrow('too large');
  });

  it('still allows whatever value the original schema was made for', () => {
    const leaves = [
      [{ type: 'string', minLength: 1 }, 'x'],
      [{ type: 'integer', exclusiveMinimum: 0 }, 3],
      [{ enum: ['a', 2, null] }, 2],
      [{ const: true }, true],
      [{ type: ['string', 'null'], enum: ['a', null] }, null],
      [
        {
          allOf: [
            { type: 'number', maximum: 9 },
            { type: 'integer', maximum: 5 },
          ],
        },
        4,
      ],
    ];
    const { node } = fc.letrec((tie) => {
      const two = fc.tuple(tie('node'), tie('node'));
      return {
        node: fc.oneof(
          { maxDepth: 2 },
          fc.constantFrom(...leaves),
          tie('node').map(([items, value]) => [{ type: ['array', 'null'], items }, [value]]),
          two.map(([[a, x], [b, y]]) => [object({ a, b }, { required: ['a'] }), { a: x, b: y }]),
          two.map(([[a], [b, y]]) => [{ anyOf: [a, b], description: 'Either.' }, y]),
          two.map(([[a, x], [b, y]]) => [{ type: 'array', prefixItems: [a, b] }, [x, y]]),
        ),
      };
    });
    const ajv = new Ajv({ strict: false });
    const allows = fc.property(node, ([schema, value]) =>
      ajv.validate(property(name, schema), value),
    );
    fc.assert(allows, { seed: 1, numRuns: 100 });
  });
});

describe('strict OpenAI', () => {
  it('requires every property, and lets null stand for an optional one', () => {
    const properties = {
      id: STRING,
      size: { enum: ['S'] },
      at: { anyOf: [STRING, { type: 'number' }] },
    };
    expect(sent('openaiChat', object(properties, { required: ['id'] }), STRICT)).toEqual(
      object(
        {
          id: STRING,
          size: { type: ['string', 'null'], enum: ['S', null] },
          at: { anyOf: [STRING, { type: 'number' }, { type: 'null' }] },
        },
        { additionalProperties: false },
      ),
    );
  });

  it('refuses a root union whose alternatives have different keys, which Anthropic can take', () => {
    const schema = { type: 'object', oneOf: [object({ card: STRING }), object({ iban: STRING })] };
    expect(() => sent('openaiChat', schema, STRICT)).toThrow('Move the union into one parameter');
    expect(sent('anthropic', schema, STRICT).required).toEqual([]);
  });

  it('keeps recursion, with nothing beside a reference', () => {
    expect(sent('openaiChat', TREE, STRICT).properties.root).toEqual({
      description: 'The top.',
      anyOf: [{ $ref: '#/$defs/Node' }],
    });
  });

  const nested = (levels) => (levels === 0 ? STRING : object({ q: nested(levels - 1) }));
  const values = (count, length) => ({
    enum: Array.from({ length: count }, (_, n) => String(n).padStart(length, '0')),
  });
  it.each([
    ['5001 properties', (over) => object(many(5000 + over, () => STRING))],
    ['11 levels of objects', (over) => nested(10 + over)],
    ['1001 enum values', (over) => object({ p: values(1000 + over, 4) })],
    ['120001 characters', (over) => object({ p: values(1, 119_999 + over) })],
    ['15050 characters in one enum', (over) => object({ p: values(300 + over, 50) })],
  ])('refuses a schema with %s, just past the limit', (reason, make) => {
    expect(sent('openaiChat', make(0), STRICT).type).toBe('object');
    expect(() => sent('openaiChat', make(1), STRICT)).toThrow(`it has ${reason}`);
  });
});

describe('strict Anthropic', () => {
  it('leaves optional properties optional, and describes numeric bounds', () => {
    const schema = object({ n: { type: 'integer', minimum: 1, default: 1 } }, { required: [] });
    expect(sent('anthropic', schema, STRICT)).toMatchObject({
      required: [],
      properties: { n: { default: 1, description: 'Also applies (JSON Schema): {"minimum":1}' } },
    });
  });

  it.each(['anthropic', 'bedrock'])('refuses recursion on %s', (name) => {
    expect(() => sent(name, TREE, STRICT)).toThrow('its schema is recursive');
  });

  it.each([
    ['20 tools', 20, object({})],
    [
      '24 optional parameters',
      12,
      object(
        many(2, () => STRING),
        { required: [] },
      ),
    ],
    ['16 parameters with a union', 16, object({ p: { type: ['string', 'null'] } })],
  ])('takes %s over all tools of a request', (limit, fitting, schema) => {
    const tools = Array.from({ length: fitting + 1 }, (_, n) => tool(schema, `t${n}`));
    expect(formats.anthropic.describe(tools.slice(1), STRICT)).toHaveLength(fitting);
    expect(() => formats.anthropic.describe(tools, STRICT)).toThrow(
      new RegExp(`takes ${limit}.*: t0`),
    );
  });
});
