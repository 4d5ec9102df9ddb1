import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { JsonSchema } from '../../core/json-schema';
import type { Limits } from '../../core/limits';
import { Refusal } from '../../core/refusal';
import { jsonSchemaType } from '../external';
import { converterOf, pathOfIssue, validateWith } from '../external/libraries';
import { Reading } from '../read/reading';
import { LIVE_SCHEMAS, withoutMarks } from './live-values';
import { OutputShape } from './output-shape';

/** What a tool declares of its result. */
export interface OutputType {
  /** Describes the JSON of every value that `check` gives. */
  schema: JsonSchema;
  /** Gives a result's JSON data without what is undeclared, or a promise of it. Throws a `Refusal`. */
  check: (json: unknown, limits: Limits) => unknown;
}

/** Throws if the schema is not valid. */
export function jsonSchemaOutput(given: JsonSchema): OutputType {
  const { schema, validate } = jsonSchemaType(given);
  const shape = new OutputShape(schema);
  return {
    schema: withoutMarks(schema),
    check(json, limits) {
      const declared = shape.copy(json, { prune: true });
      const reading = new Reading(limits, ['result']);
      void validate(declared, reading);
      if (reading.failures > 0) throw refusalOf(reading);
      return shape.copy(declared, { revive: true });
    },
  };
}

/**
 * The library runs first, with its refinements and defaults. Some libraries keep unknown keys, so
 * what it gives goes through `toJson` and then the same check as for a JSON Schema.
 */
export function standardOutput(
  source: StandardSchemaV1,
  toJson: (value: unknown) => unknown,
): OutputType {
  const taken = new OutputShape(describeStandard(source, 'input'));
  const given = jsonSchemaOutput(describeStandard(source, 'output'));
  return {
    schema: given.schema,
    async check(json, limits) {
      const value = taken.copy(json, { revive: true });
      const result = await validateWith(source, value);
      if (!result.issues) return given.check(toJson(result.value), limits);

      const reading = new Reading(limits, ['result']);
      for (const issue of result.issues) reading.report(() => issue.message, pathOfIssue(issue));
      throw refusalOf(reading);
    },
  };
}

const refusalOf = (reading: Reading) => new Refusal('internal_error', reading.summary());

const liveSchemaOf = (type: string): JsonSchema | undefined =>
  type === 'date' || type === 'bigint' ? { ...LIVE_SCHEMAS[type] } : undefined;

/** By vendor, the options with which a library describes Dates and bigints as their JSON. */
const LIBRARY_OPTIONS: Record<string, Record<string, unknown> | undefined> = {
  zod: {
    unrepresentable: ({ zodSchema }: { zodSchema: { _zod: { def: { type: string } } } }) =>
      liveSchemaOf(zodSchema._zod.def.type) ?? 'throw',
  },
  valibot: {
    overrideSchema: ({ valibotSchema }: { valibotSchema: { type: string } }) =>
      liveSchemaOf(valibotSchema.type),
  },
};

/** The JSON of what a Standard Schema takes or gives. Throws if the library cannot say. */
function describeStandard(source: StandardSchemaV1, side: 'input' | 'output'): JsonSchema {
  const libraryOptions = LIBRARY_OPTIONS[source['~standard'].vendor];
  const { $schema, ...schema } = converterOf(source)[side]({
    target: 'draft-2020-12',
    libraryOptions,
  });
  return schema;
}
