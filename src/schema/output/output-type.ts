import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { JsonSchema } from '../../core/json-schema';
import type { Limits } from '../../core/limits';
import { Refusal } from '../../core/refusal';
import { jsonSchemaType } from '../external';
import { isZod, validateWithZod } from '../external/zod';
import { Reading } from '../read/reading';
import { describeStandard } from './describe-standard';
import { withoutMarks } from './live-values';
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
  const taken = new OutputShape(describeStandard(source['~standard'], 'input'));
  const given = jsonSchemaOutput(describeStandard(source['~standard'], 'output'));
  return {
    schema: given.schema,
    async check(json, limits) {
      const value = taken.copy(json, { revive: true });
      const result: StandardSchemaV1.Result<unknown> = await (isZod(source)
        ? validateWithZod(source, value)
        : source['~standard'].validate(value));
      if (!result.issues) return given.check(toJson(result.value), limits);

      const reading = new Reading(limits, ['result']);
      for (const { message, path = [] } of result.issues) {
        const keys = path.map((step) => (typeof step === 'object' ? step.key : step));
        const steps = keys.map((key) => (typeof key === 'number' ? key : String(key)));
        reading.report(() => message, steps);
      }
      throw refusalOf(reading);
    },
  };
}

const refusalOf = (reading: Reading) => new Refusal('internal_error', reading.summary());
