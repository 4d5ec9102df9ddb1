import { toStandardJsonSchema } from '@valibot/to-json-schema';
import {
  defineTool,
  Dispatcher,
  ExecutionMode,
  formats,
  ToolDefinitionError,
  ToolInfo,
  ToolRegistry,
} from 'toolbind';
import * as valibot from 'valibot';
import { z } from 'zod';
import { ABOUT, dispatcherOf, echoTool, paramTool } from '../support/tools';

describe('a Standard Schema as the parameters of a ToolInfo', () => {
  const order = z.object({ id: z.number(), note: z.string().default('none') });
  const infoOf = (schema, options?) => new ToolInfo('find', ABOUT, schema, options);
  const register = (info) => ToolRegistry.of().register(info, (args) => args);
  const call = async (registry, args) =>
    (await new Dispatcher({ registry }).dispatch([{ name: 'find', arguments: args }]))[0];

  it.each([
    ['zod', order],
    [
      'Valibot',
      toStandardJsonSchema(
        valibot.object({ id: valibot.number(), note: valibot.optional(valibot.string(), 'none') }),
      ),
    ],
  ])('is described and enforced (%s)', async (_, schema) => {
    const options = { executionMode: ExecutionMode.Parallel, tags: ['shop'] };
    const registry = register(infoOf(schema, options));
    expect(registry.get('find')).toMatchObject({ ...options, parameters: { required: ['id'] } });
    expect(await call(registry, { id: '7' })).toMatchObject({ value: { id: 7, note: 'none' } });
    expect(await call(registry, {})).toMatchObject({ error: { code: 'invalid_arguments' } });
  });

  it('stays plain JSON Schema once zod has written it as that', async () => {
    const registry = register(infoOf(z.toJSONSchema(order, { io: 'input' })));
    expect(await call(registry, { id: 7 })).toHaveProperty('value', { id: 7 });
  });

  it('is refused inside a JSON Schema, or as a JSON copy', () => {
    for (const schema of [
      { type: 'object', properties: { order } },
      JSON.parse(JSON.stringify(order)),
    ])
      expect(() => register(infoOf(schema))).toThrow(ToolDefinitionError);
  });
});

describe('a key that the schema would drop', () => {
  const shape = { dryRun: z.boolean().default(false) };
  const tool = echoTool([
    { schema: z.object({ ...shape, steps: z.object(shape).array().optional() }) },
  ]);

  it('is refused as a near miss of an absent one, at any depth', async () => {
    expect(await tool.refuses({ dry_run: true })).toBe(
      'dry_run: unknown key. Did you mean "dryRun"? Otherwise leave it out.',
    );
    expect(await tool.refuses({ steps: [{}, { dryrun: true }] })).toMatch(/^steps\[1\]\.dryrun: /);
  });

  it('is dropped if it resembles nothing, or a key that was sent', async () => {
    expect(await tool.accepts({ reason: 'asked' })).toEqual({ dryRun: false });
    expect(await tool.accepts({ dryRun: true, dry_run: true })).toEqual({ dryRun: true });
  });

  it('passes where the schema keeps it', async () => {
    const entries = { dryRun: valibot.optional(valibot.boolean()) };
    const toolOf = (schema) => echoTool([{ schema }]);
    for (const schema of [z.looseObject(shape), toStandardJsonSchema(valibot.looseObject(entries))])
      expect(await toolOf(schema).accepts({ dry_run: true })).toMatchObject({ dry_run: true });
    await toolOf(toStandardJsonSchema(valibot.object(entries))).refuses({ dry_run: true });
  });
});

describe('z.coerce.date()', () => {
  const tool = paramTool({ schema: z.object({ at: z.coerce.date().min(new Date('1960-01-01')) }) });

  it('is a date-time string, read as a Date', async () => {
    expect(tool.schema.properties.x.properties.at).toEqual({ type: 'string', format: 'date-time' });
    expect(await tool.accepts({ x: { at: '2030-01-31T09:30:00+01:00' } })).toEqual({
      at: new Date('2030-01-31T08:30:00Z'),
    });
    await tool.refuses({ x: { at: '1950-01-01' } });
  });

  it.each([null, true, 5, '2030-02-30', '1/2/2030', '2030-01-31T09:30'])(
    'makes no date out of %j',
    async (at) => expect(await tool.refuses({ x: { at } })).toMatch(/^x\.at: expected a date/),
  );

  it("leaves alone what a union's other options take", async () => {
    const list = paramTool({ schema: z.array(z.coerce.date().nullable()) });
    expect(await list.accepts({ x: [null, '2030-01-31'] })).toEqual([null, new Date('2030-01-31')]);
  });

  it('is named as the fix for z.date(), and admits no other type that JSON lacks', () => {
    expect(() => paramTool({ schema: z.date() })).toThrow('Use z.coerce.date()');
    const schema = z.object({ at: z.coerce.date(), tags: z.set(z.string()) });
    expect(() => paramTool({ schema })).toThrow(/Set cannot be represented/);
  });
});

describe('a union of objects as the whole input', () => {
  const card = z.object({ kind: z.literal('card'), last4: z.string() });
  const bank = z.object({ kind: z.literal('bank'), iban: z.string(), days: z.number().default(2) });

  it.each([
    ['discriminatedUnion', z.discriminatedUnion('kind', [card, bank])],
    ['union', z.union([card, bank])],
    ['intersection', z.union([card, bank]).and(z.object({ note: z.string().optional() }))],
  ])('is a tool, with one object as its parameters: %s', async (_, input) => {
    const dispatcher = dispatcherOf(
      defineTool({ name: 'pay', description: ABOUT, input, run: (args) => args }),
    );
    const [{ input_schema: schema }] = dispatcher.describe(formats.anthropic);
    expect(schema).toMatchObject({ type: 'object', required: ['kind'] });
    expect(Object.keys(schema.properties)).toEqual(expect.arrayContaining(['last4', 'iban']));
    const [paid, mixed] = await dispatcher.dispatch([
      { name: 'pay', arguments: { kind: 'bank', iban: 'DE1', last4: null, days: '3' } },
      { name: 'pay', arguments: { kind: 'card', iban: 'DE1' } },
    ]);
    expect(paid.value).toEqual({ kind: 'bank', iban: 'DE1', days: 3 });
    expect(mixed.error.code).toBe('invalid_arguments');
  });
});
