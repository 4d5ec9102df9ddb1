import { toStandardJsonSchema } from '@valibot/to-json-schema';
import Ajv from 'ajv/dist/2020';
import * as valibot from 'valibot';
import { z } from 'zod';
import { echoTool, paramTool, schemaTool } from '../support/tools';

describe('a Standard Schema', () => {
  const booking = z.object({
    room: z.string().refine(async (room) => room !== '13', 'That room is taken'),
    nights: z.number().int().min(1).default(1),
    guests: z.array(z.string().transform((name) => name.toUpperCase())).optional(),
  });

  it('describes the whole object, gets converted values and gives its output', async () => {
    const tool = echoTool([{ schema: booking }]);
    expect(tool.schema).toMatchObject({ type: 'object', required: ['room'] });
    expect(await tool.accepts({ room: 12, nights: null, guests: '["a"]' })).toEqual({
      room: '12',
      nights: 1,
      guests: ['A'],
    });
  });

  it('is awaited, for the whole object or one parameter', async () => {
    expect(await echoTool([{ schema: booking }]).refuses({ room: '13' })).toBe(
      'room: That room is taken (got "13").',
    );
    const tool = paramTool({ schema: booking });
    expect(await tool.refuses({ x: { room: '13' } })).toBe(
      'x.room: That room is taken (got "13").',
    );
    expect(await tool.accepts({ x: { room: '12' } })).toEqual({ room: '12', nights: 1 });
  });

  it("may be Valibot's, which has to be told to describe itself", async () => {
    const schema = valibot.pipe(valibot.number(), valibot.minValue(1));
    const tool = paramTool({ schema: toStandardJsonSchema(schema) });
    expect(tool.schema.properties.x).toEqual({ type: 'number', minimum: 1 });
    expect(await tool.accepts({ x: '2' })).toBe(2);
    expect(await tool.refuses({ x: 0 })).toMatch(/^x: .*>=1/);
    expect(() => paramTool({ schema })).toThrow(/toStandardJsonSchema/);
  });

  it('keeps its references working as one parameter among others', async () => {
    const tree = z.object({
      size: z.number(),
      get children() {
        return z.array(tree).optional();
      },
    });
    const tool = paramTool({ schema: tree });
    const valid = new Ajv().compile(tool.schema);
    const x = (size) => ({ x: { size: 1, children: [{ size }] } });
    expect([valid(x(2)), valid(x('big'))]).toEqual([true, false]);
    expect(await tool.accepts(x('2'))).toEqual(x(2).x);
  });
});

describe('a plain JSON Schema', () => {
  it('gets the same kind of messages as a DTO', async () => {
    const tool = schemaTool({
      properties: {
        id: { type: 'string' },
        items: { type: 'array', items: { $ref: '#/$defs/item' } },
        note: { anyOf: [{ type: 'integer' }, { type: 'null' }] },
      },
      required: ['id'],
      additionalProperties: false,
      $defs: {
        item: {
          type: 'object',
          properties: { quantity: { type: 'integer', minimum: 1, maximum: 99 } },
        },
      },
    });
    expect(
      (await tool.refuses({ ID: 'a', items: [{ quantity: '0' }], note: 'x' })).split('\n'),
    ).toEqual([
      'id: expected a string, got nothing.',
      'ID: unknown key. Did you mean "id"? Otherwise leave it out.',
      'items[0].quantity: expected an integer from 1 to 99, got 0.',
      'note: expected an integer or null, got "x".',
    ]);
  });

  it('converts only where no option takes the value as it is, following a tag', async () => {
    const variant = (kind, type) => ({
      type: 'object',
      properties: { kind: { const: kind }, code: { type } },
    });
    const tool = schemaTool({
      properties: {
        zip: { type: ['integer', 'string'] },
        pinned: { oneOf: [{ type: 'boolean' }, { type: 'null' }] },
        pair: { type: 'array', prefixItems: [{ type: 'string' }, { type: 'number' }] },
        by: { oneOf: [variant('text', 'string'), variant('number', 'integer')] },
      },
    });
    expect(
      await tool.accepts({
        zip: '01234',
        pinned: 'true',
        pair: ['1', '2'],
        by: { kind: 'number', code: '7' },
        other: '1',
      }),
    ).toEqual({
      zip: '01234',
      pinned: true,
      pair: ['1', 2],
      by: { kind: 'number', code: 7 },
      other: '1',
    });
  });

  it('enforces combinators at the root, formats and uniqueness, and applies no default', async () => {
    const tool = schemaTool({
      properties: {
        isbn: { type: 'string', default: 'none' },
        email: { type: 'string', format: 'email' },
        price: { type: 'number', multipleOf: 0.01 },
        marks: { type: 'array', uniqueItems: true },
      },
      anyOf: [{ required: ['isbn'] }, { required: ['email'] }],
    });
    expect(await tool.accepts({ email: 'a@example.com', price: 0.07 })).toEqual({
      email: 'a@example.com',
      price: 0.07,
    });
    expect(await tool.refuses({})).toMatch(/isbn[^]*email[^]*anyOf/);
    expect(await tool.refuses({ email: 'nobody' })).toMatch(/in email format/);
    expect(
      await tool.refuses({
        isbn: '1',
        marks: [
          { a: 1, b: 2 },
          { b: 2, a: 1 },
        ],
      }),
    ).toMatch(/without duplicates/);
  });

  it('may be draft-07, and two tools may share an $id', async () => {
    const schema = {
      $schema: 'http://json-schema.org/draft-07/schema#',
      $id: 'pair',
      properties: { pair: { type: 'array', items: [{ type: 'string' }, { type: 'number' }] } },
    };
    for (const tool of [schemaTool(schema), schemaTool(schema)]) {
      expect(await tool.accepts({ pair: [1, '2'] })).toEqual({ pair: ['1', 2] });
    }
  });
});

describe('a recursive union in plain JSON Schema', () => {
  const option = (op) => ({
    type: 'object',
    properties: { args: { type: 'array', items: { $ref: '#/$defs/term' } }, op: { const: op } },
  });
  const tool = schemaTool({
    properties: { term: { $ref: '#/$defs/term' } },
    $defs: { term: { anyOf: [...['and', 'or', 'not'].map(option), { type: 'string' }] } },
  });
  const nest = (term, depth) => (depth ? nest({ op: 'not', args: [term] }, depth - 1) : { term });

  // Trying every option at each of 30 levels would not end.
  it('is read along its tags', async () => {
    expect(await tool.accepts(nest('x', 30))).toEqual(nest('x', 30));
    await tool.refuses(nest(true, 30));
  });

  it('names the real problem, and not the other options', async () => {
    expect(await tool.refuses(nest(true, 2))).toBe(
      'term.args[0].args[0]: expected an object or a string, got true.',
    );
  });
});

it('multipleOf holds at any size', async () => {
  const tool = schemaTool({ properties: { price: { type: 'number', multipleOf: 0.01 } } });
  for (let cents = 10; cents < 100; cents++) await tool.accepts(`{"price":1000000.${cents}}`);
  await tool.refuses({ price: 1000000.191 });
});

it('an async zod refinement that throws runs once, and is an internal error', async () => {
  const refine = jest.fn(async () => Promise.reject(new Error('The database is down.')));
  const schema = z.object({ id: z.string().refine(async () => refine()) });
  await echoTool([{ schema }], { onError() {} }).refuses({ id: 'a' }, 'internal_error');
  expect(refine).toHaveBeenCalledTimes(1);
});

describe('a wide JSON Schema', () => {
  const many = (make) => Array.from({ length: 5000 }, (_, index) => make(index));

  it('is enforced to its last property', async () => {
    const properties = Object.fromEntries(many((index) => [`p${index}`, { type: 'integer' }]));
    const tool = schemaTool({ type: 'object', properties, additionalProperties: false });
    expect(await tool.accepts({ p0: 1, p4999: '2' })).toEqual({ p0: 1, p4999: 2 });
    expect(await tool.refuses({ p0: 'a', p4999: 1 })).toBe('p0: expected an integer, got "a".');
    expect(await tool.refuses({ p0: 1, p4999: 'a' })).toBe('p4999: expected an integer, got "a".');
  });

  it('is refused, with the fix, if it has more alternatives than can be compiled', () => {
    const properties = { x: { oneOf: many((index) => ({ const: index })) } };
    expect(() => schemaTool({ type: 'object', properties })).toThrow(/too many alternatives.*enum/);
  });
});
