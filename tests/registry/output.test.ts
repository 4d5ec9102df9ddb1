import { inspect } from 'node:util';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import Ajv from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import { IsDate, IsInt, IsOptional, IsString, Min, ValidateNested } from 'class-validator';
import mongoose from 'mongoose';
import { DataTypes, Sequelize } from 'sequelize';
import { defineTool, Dispatcher, Field, ToolContent, ToolInfo, ToolRegistry } from 'toolbind';
import * as v from 'valibot';
import { z } from 'zod';

const AT = new Date('2030-01-31T09:30:00Z');
const description = 'Gives a prepared value.';

/** Calls a tool that returns `value`. What goes out must pass the schema that the tool states. */
async function returning(value, output, options = {}) {
  const tool = defineTool({ name: 'get', description, output, run: () => value, ...options });
  const [errors, events] = [[], []];
  const dispatcher = new Dispatcher({
    registry: ToolRegistry.of(tool),
    onError: (error) => errors.push(error.message),
    onEvent: (event) => events.push(event),
  });
  const [result] = await dispatcher.dispatch([{ id: '1', name: 'get', arguments: {} }]);
  const json = result.status === 'ok' ? events.at(-1).result.value : undefined;
  if (result.status === 'ok') {
    const ajv = addFormats(new Ajv({ strict: false }));
    expect([ajv.validate(tool.info.output, json), ajv.errors]).toEqual([true, null]);
  }
  const everything = inspect([result, events, tool.info.output], { depth: null });
  expect(everything).not.toMatch(/SECRET|x-toolbind/);
  return { result, json, errors, schema: tool.info.output };
}

class LineDto {
  @IsString() sku: string;
}
class OrderDto {
  @IsInt() @Min(1) id: number;
  @IsDate() at: Date;
  @ValidateNested({ each: true }) @Type(() => LineDto) lines: LineDto[];
}
const object = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });
const text = { type: 'string' };

describe.each([
  [
    'zod',
    z.object({ id: z.int().min(1), at: z.date(), lines: z.array(z.object({ sku: z.string() })) }),
  ],
  [
    'Valibot',
    toStandardJsonSchema(
      v.object({
        id: v.pipe(v.number(), v.minValue(1)),
        at: v.date(),
        lines: v.array(v.object({ sku: v.string() })),
      }),
    ),
  ],
  ['a DTO class', OrderDto],
  [
    'JSON Schema',
    object({
      id: { type: 'integer', minimum: 1 },
      at: { type: 'string', format: 'date-time' },
      lines: { type: 'array', items: object({ sku: text }) },
    }),
  ],
])('an output given as %s', (kind, output) => {
  const row = () => ({ id: 7, at: AT, note: 'SECRET', lines: [{ sku: 'tea', cost: 'SECRET' }] });
  const declared = { id: 7, at: AT.toISOString(), lines: [{ sku: 'tea' }] };

  it('keeps undeclared properties back at every depth, and leaves the original whole', async () => {
    const value = row();
    const { result, json, schema } = await returning(value, output);
    expect(JSON.parse(result.text)).toEqual(declared);
    expect(json).toEqual(declared);
    expect(schema.properties.at).toMatchObject({ type: 'string', format: 'date-time' });
    expect(value).toEqual(row());
  });

  it('reads the entities of Mongoose and Sequelize', async () => {
    const lines = [{ sku: String, cost: String }];
    const schema = new mongoose.Schema({ id: Number, at: Date, note: String, lines });
    const Document = new mongoose.Mongoose().model('Order', schema);
    const Row = new Sequelize({ dialect: 'postgres', host: '127.0.0.1' }).define('Order', {
      at: DataTypes.DATE,
      note: DataTypes.STRING,
      lines: DataTypes.JSON,
    });
    expect((await returning(new Document(row()), output)).json).toEqual(declared);
    expect((await returning(Row.build(row()), output)).json).toEqual(declared);
  });

  it('says that the tool ran when the check fails, and tells only onError why', async () => {
    const { result, errors } = await returning({ ...row(), id: 0 }, output);
    expect(result).toMatchObject({ status: 'error', text: expect.stringContaining('tool ran') });
    expect(errors).toEqual([expect.stringContaining('result.id')]);
  });

  it('gives toModel the checked value, which stays whole', async () => {
    const toModel = jest.fn(({ id }) => `Order ${id}`);
    const { result } = await returning(row(), output, { toModel });
    const value = { ...declared, at: kind === 'JSON Schema' ? declared.at : AT };
    expect(toModel.mock.calls).toEqual([[value]]);
    expect(result).toMatchObject({ text: 'Order 7', value });
  });
});

describe('what @Exclude hides', () => {
  class User {
    name = 'Ada';
    @Exclude() password = 'SECRET';
  }
  it.each([
    ['names it', z.object({ name: z.string(), password: z.string().optional() })],
    ['takes any key', z.looseObject({})],
    ['takes any value', {}],
  ])('stays hidden from a schema that %s', async (_, output) => {
    expect((await returning(new User(), output)).json).toEqual({ name: 'Ada' });
  });
});

describe('a DTO class as output', () => {
  class UserView {
    @IsString() @Expose({ name: 'full_name' }) fullName: string;
    @IsString() @Exclude({ toPlainOnly: true }) password: string;
    @IsOptional() @IsString() phone?: string;
    @Field('In cents.', { type: BigInt }) balance: bigint;
    @Transform(({ value }) => value.length) roles: string[];
    @Expose() nickname?: string;
    @Expose() get initial(): string {
      return this.fullName[0];
    }
  }
  const row = { fullName: 'Ada', password: 'SECRET', phone: null, balance: 5n, roles: ['a', 'b'] };
  const written = { full_name: 'Ada', phone: null, balance: '5', roles: 2 };

  it('is described as it is written, not as it is read', async () => {
    const { json, schema } = await returning(Object.assign(new UserView(), row), UserView);
    expect(json).toEqual({ ...written, initial: 'A' });
    expect(schema.required).toEqual(['full_name', 'balance']);
    expect(schema.properties).not.toHaveProperty('password');
  });

  it('takes a getter that the returned class exposes, if it declares that', async () => {
    class Person {
      @Expose() get phone() {
        return '555';
      }
      @Expose() get pin() {
        return 'SECRET';
      }
    }
    class Contact {
      @IsOptional() @IsString() phone?: string;
    }
    expect((await returning(new Person(), Contact)).json).toEqual({ phone: '555' });
  });

  it('applies to each plain row of a list', async () => {
    expect((await returning([{ ...row, key: 'SECRET' }], [UserView])).json).toEqual([written]);
  });

  it('may contain itself', async () => {
    class Folder {
      @IsString() name: string;
      @IsOptional() @Type(() => Folder) parent?: Folder;
    }
    const value = { name: 'a', parent: { name: 'b', key: 'SECRET', parent: null } };
    const { json } = await returning(value, Folder);
    expect(json).toEqual({ name: 'a', parent: { name: 'b', parent: null } });
  });
});

it.each([
  [
    "another option's property in a union",
    { anyOf: [object({ open: { const: true }, key: text }), object({ open: { const: false } })] },
    { open: false, key: 'SECRET' },
    { open: false },
  ],
  [
    'the same, with the tag further down',
    {
      oneOf: [
        object({ user: object({ role: { const: 'admin' } }), key: text }),
        object({ user: object({ role: { const: 'guest' } }) }),
      ],
    },
    { user: { role: 'guest' }, key: 'SECRET' },
    { user: { role: 'guest' } },
  ],
  [
    'what no part of an allOf declares',
    { allOf: [object({ a: text }), { $ref: '#/$defs/B' }], $defs: { B: object({ b: text }) } },
    { a: 'a', b: 'b', c: 'SECRET' },
    { a: 'a', b: 'b' },
  ],
  [
    "the extras of a record's values",
    { type: 'object', additionalProperties: object({ a: text }) },
    new Map([['x', { a: 'a', b: 'SECRET' }]]),
    { x: { a: 'a' } },
  ],
  [
    'keys that match no pattern',
    { type: 'object', patternProperties: { '^n': text } },
    { n1: 'a', key: 'SECRET' },
    { n1: 'a' },
  ],
  [
    "the extras of a tuple's items",
    { type: 'array', prefixItems: [object({ a: text })] },
    [{ a: 'a', b: 'SECRET' }],
    [{ a: 'a' }],
  ],
])('leaves out %s', async (_, output, value, expected) => {
  expect((await returning(value, output)).json).toEqual(expected);
});

it('describes what comes out of a Standard Schema, not what goes in', async () => {
  const output = z.object({
    at: z.iso.datetime(),
    big: z.bigint(),
    size: z.string().default('M'),
    count: z
      .array(z.string())
      .transform((list) => list.length)
      .pipe(z.number()),
  });
  const { json } = await returning({ at: AT, big: 2n ** 70n, count: ['a'] }, output);
  expect(json).toEqual({ at: AT.toISOString(), big: String(2n ** 70n), size: 'M', count: 1 });
});

it.each([
  ['nothing', undefined, /result/],
  ['a ToolContent', new ToolContent('SECRET'), /make the content in toModel/],
  ['more than can be checked', { a: 'x'.repeat(10_000_001) }, /Return less/],
])('refuses %s as a result', async (_, value, problem) => {
  const { errors } = await returning(value, { type: 'object', properties: { a: text } });
  expect(errors).toEqual([expect.stringMatching(problem)]);
});

it.each([
  ['undefined', undefined, /"output" is undefined \(is there an import cycle/],
  ['a class without declarations', class Bare {}, /Bare declares no property/],
  [
    'a transform of unknown type',
    z.string().transform(Number),
    /output: the schema cannot be used/,
  ],
  [
    'a union too large to follow',
    { anyOf: Array.from({ length: 257 }, (_, n) => object({ kind: { const: n } })) },
    /union of over 256 options/,
  ],
  ['an invalid JSON Schema', { type: 'thing' }, /output: the schema cannot be used/],
])('refuses an output that is %s', (_, output, problem) => {
  expect(() => defineTool({ name: 'get', description, output, run() {} }).info).toThrow(problem);
});

it("enforces register's output option, and only describes that of a ToolInfo", async () => {
  const output = object({ a: text });
  const handler = () => ({ a: 'a', b: 'b' });
  const registry = ToolRegistry.of()
    .register(new ToolInfo('checked', description), handler, { output, toModel: ({ a }) => a })
    .register(new ToolInfo('described', description, undefined, { output }), handler);
  const calls = ['checked', 'described'].map((name) => ({ id: name, name, arguments: {} }));
  const results = await new Dispatcher({ registry }).dispatch(calls);
  expect(results.map(({ text, value }) => [text, value])).toEqual([
    ['a', { a: 'a' }],
    ['{"a":"a","b":"b"}', { a: 'a', b: 'b' }],
  ]);
  expect(registry.toolInfos().map((info) => info.output)).toEqual([output, output]);
});
