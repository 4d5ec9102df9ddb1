import Ajv from 'ajv/dist/2020';
import { Type } from 'class-transformer';
import * as v from 'class-validator';
import { Field } from 'toolbind';
import { describeWithCorpus, readCorpus } from '../support/corpus';
import { dtoTool, schemaTool } from '../support/tools';

const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });
const SCALARS = {
  string: v.IsString,
  integer: v.IsInt,
  number: (o) => v.IsNumber({}, o),
  boolean: v.IsBoolean,
};
const TYPE_OPTIONS = { string: String, integer: 'integer', number: Number, boolean: Boolean };

/** The DTO class that a user would write for an object schema. */
function dtoFor(schema) {
  class Dto {}
  for (const [key, property] of Object.entries(schema.properties)) {
    const optional = schema.required?.includes(key) ? [] : [v.IsOptional()];
    for (const decorate of [...optional, ...decoratorsFor(property)]) decorate(Dto.prototype, key);
  }
  return Dto;
}

function decoratorsFor(schema, options = undefined) {
  const { type, items, properties } = schema;
  const bounds = [
    ...(schema.enum ? [v.IsIn(schema.enum, options)] : []),
    ...(schema.maximum === undefined ? [] : [v.Max(schema.maximum, options)]),
  ];
  if (SCALARS[type]) return [SCALARS[type](options), ...bounds];
  if (properties) {
    const nested = dtoFor(schema);
    return [v.ValidateNested(options), Type(() => nested)];
  }
  if (type === 'object') return [v.IsObject(options)];
  // Validators cannot say "any value", nor an enum that is set on a list and not on its items.
  if (type !== 'array' || !items?.type || schema.enum) return [Field('Untyped.', { schema })];
  if (items.type === 'array') return [Field('Nested lists.', { type: typeOption(schema) })];
  return [v.IsArray(), ...decoratorsFor(items, { each: true })];
}

const typeOption = (schema) =>
  schema.type === 'array' ? [typeOption(schema.items)] : TYPE_OPTIONS[schema.type];

/** Sends every call to the tool that `toolFor` makes, and gives the valid ones that it refused. */
async function sendAll(toolFor) {
  const refused = [];
  let intact = 0;
  for (const { id, tools, calls } of readCorpus('bfcl.jsonl')) {
    for (const call of calls) {
      const { parameters } = tools.find((tool) => tool.name === call.name);
      const result = await toolFor(parameters).call(JSON.stringify(call.arguments));
      if (result.status === 'ok' && call.valid) {
        expect(result.value).toEqual(call.arguments);
        intact++;
      } else if (result.status === 'ok')
        expect([id, ajv.validate(parameters, result.value)]).toEqual([id, true]);
      else if (call.valid) refused.push(`${id}: ${result.text}`);
    }
  }
  return { intact, refused };
}

describeWithCorpus('the Berkeley Function Calling Leaderboard', () => {
  it('as plain JSON Schema: every valid call arrives intact, and none breaks its schema', async () => {
    expect(await sendAll(schemaTool)).toEqual({ intact: 1619, refused: [] });
  });

  it('as generated DTOs: the same, apart from keys that no schema declares', async () => {
    const { intact, refused } = await sendAll((parameters) => dtoTool(dtoFor(parameters)));
    expect(refused).toEqual([
      expect.stringMatching(/^live_multiple_189-83-0: data.name: unknown key/),
    ]);
    expect(intact).toBe(1618);
  });
});
