import Ajv from 'ajv/dist/2020';
import { formats, ToolDefinitionError, ToolInfo } from 'toolbind';
import { z } from 'zod';
import { providers } from '../scripted/providers';
import { object, sent, STRING, tool, TREE } from './schemas';

const accepts = (schema, value) => new Ajv({ strict: false }).validate(schema, value);

describe.each(Object.keys(providers))('%s.describe', (name) => {
  it.each([
    ['$defs', '#/$defs/City', { $defs: { City: STRING } }],
    ['definitions', '#/definitions/City', { definitions: { City: STRING } }],
    ['an anchor', '#city', { $defs: { City: { ...STRING, $anchor: 'city' } } }],
    ['an id', 'urn:city', { $defs: { City: { ...STRING, $id: 'urn:city' } } }],
  ])('inlines a reference to %s', (_kind, $ref, rest) => {
    const schema = object({ from: { $ref, description: 'Where from.' }, to: { $ref } }, rest);
    expect(sent(name, schema)).toEqual(
      object({ from: { ...STRING, description: 'Where from.' }, to: STRING }),
    );
  });

  it.each([
    ['a definition', TREE, (children) => ({ root: { children: [{ children }] } })],
    [
      'the root',
      object({ list: { type: 'array', items: { $ref: '#' } } }),
      (list) => ({ list: [{ list }] }),
    ],
    [
      'the root, itself a reference',
      { $ref: '#/$defs/Node', $defs: TREE.$defs },
      (children) => ({ children: [{ children }] }),
    ],
  ])('keeps a recursive reference to %s', (_kind, schema, value) => {
    expect(accepts(sent(name, schema), value([]))).toBe(true);
    expect(accepts(sent(name, schema), value(5))).toBe(false);
  });

  it('keeps definitions whose inlining would double the schema again and again', () => {
    const $defs = { d0: STRING };
    for (let n = 1; n <= 60; n++) {
      $defs[`d${n}`] = object({
        a: { $ref: `#/$defs/d${n - 1}` },
        b: { $ref: `#/$defs/d${n - 1}` },
      });
    }
    const schema = sent(name, object({ top: { $ref: '#/$defs/d60' } }, { $defs }));
    expect(JSON.stringify(schema).length).toBeLessThan(1_000_000);
  });

  it('names the tool whose reference leads outside its schema', () => {
    const describe = () => sent(name, object({ a: { $ref: 'other.json' } }));
    expect(describe).toThrow(ToolDefinitionError);
    expect(describe).toThrow(/^ship cannot be sent to .*"other.json" is not in its schema/);
  });

  it('moves an either-or rule at the root into the description', () => {
    const anyOf = [{ required: ['isbn'] }, { required: ['title'] }];
    const properties = { isbn: STRING, title: STRING };
    expect(sent(name, { type: 'object', properties, anyOf })).toEqual({
      type: 'object',
      properties,
      description: `Also applies (JSON Schema): ${JSON.stringify({ anyOf })}`,
    });
  });

  it('pools the properties of alternatives at the root', () => {
    const schema = sent(name, {
      oneOf: [
        object({ kind: { const: 'card' }, number: STRING }),
        object({ kind: { const: 'bank' }, iban: STRING }),
      ],
    });
    expect(Object.keys(schema.properties)).toEqual(['kind', 'number', 'iban']);
    expect(accepts(schema, { kind: 'bank', iban: 'DE02' })).toBe(true);
    expect(accepts(schema, { kind: 'cash' })).toBe(false);
  });

  it('merges allOf at the root', () => {
    const schema = { allOf: [object({ a: STRING }), object({ b: STRING })] };
    expect(sent(name, schema)).toEqual(object({ a: STRING, b: STRING }));
  });

  it("gives every array items, and rewrites draft 7's tuples and OpenAPI's nullable", () => {
    const schema = object({
      tags: { type: 'array' },
      pair: { type: 'array', items: [STRING, STRING], additionalItems: false },
      note: { ...STRING, nullable: true },
    });
    expect(sent(name, schema).properties).toEqual({
      tags: { type: 'array', items: {} },
      pair: { type: 'array', prefixItems: [STRING, STRING], items: {}, maxItems: 2 },
      note: { type: ['string', 'null'] },
    });
  });

  it('takes properties that are named like keywords for properties', () => {
    const names = ['definitions', 'nullable', 'const', 'default', '__proto__', 'constructor'];
    const schema = object(Object.fromEntries(names.map((key) => [key, STRING])));
    expect(Object.keys(sent(name, schema).properties)).toEqual(names);
    expect(Object.keys(sent(name, schema, { strict: true }).properties)).toEqual(names);
  });
});

describe('what only one provider refuses', () => {
  it('Gemini gets the rules outside its subset in descriptions', () => {
    const schema = object({
      qty: { type: 'integer', description: 'How many.', exclusiveMinimum: 0, maximum: 9 },
      kind: { const: 'card' },
    });
    expect(sent('gemini', schema).properties).toEqual({
      qty: {
        type: 'integer',
        maximum: 9,
        description: 'How many.\nAlso applies (JSON Schema): {"exclusiveMinimum":0}',
      },
      kind: { enum: ['card'] },
    });
  });

  it('Gemini takes 512 tools', () => {
    const tools = Array.from({ length: 513 }, (_, n) => tool(undefined, `t${n}`));
    expect(formats.gemini.describe(tools.slice(1))[0].functionDeclarations).toHaveLength(512);
    expect(() => formats.gemini.describe(tools)).toThrow('takes 512 tools');
  });

  it('Anthropic takes only plain parameter names', () => {
    expect(() => sent('anthropic', object({ 'filter[status]': STRING }))).toThrow(
      'ship cannot be sent to Anthropic: the parameter name "filter[status]" must match',
    );
  });
});

it.each(Object.keys(formats))('%s refuses a zod schema that no registry has read', (format) => {
  const schema = z.object({ city: z.string() });
  for (const parameters of [schema, { type: 'object', properties: { place: schema } }]) {
    const info = new ToolInfo('find', 'Finds a city.', parameters);
    expect(() => formats[format].describe([info])).toThrow(/^find cannot be described.*Register/);
  }
});
