import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { type JsonSchema, mapSubschemas } from '../../core/json-schema';
import { isThenable } from '../../core/maybe-promise';
import { SchemaShape } from '../../core/schema-shape';
import { describeValue } from '../describe-value';
import type { ExternalType } from '../model';
import type { Path, Reading } from '../read/reading';
import { findNearMisses, readDates } from './guesses';
import { jsonSchemaType } from './json-schema-type';
import { isHugeValue } from './large-value';
import { COERCED_DATE, describeZod, isZod, validateWithZod } from './zod';

type StandardSchema = StandardSchemaV1 & { '~standard': Partial<StandardJSONSchemaV1.Props> };
type Result = StandardSchemaV1.Result<unknown>;

/** A value described by zod, Valibot, ArkType or the like. Throws if it has no JSON Schema. */
export function standardSchemaType(source: StandardSchema): ExternalType {
  const { $schema, ...marked } = describe(source);
  const shape = SchemaShape.of(marked);
  const hasDates = JSON.stringify(marked).includes(COERCED_DATE);
  const schema = hasDates ? withoutMarks(marked) : marked;
  let stated: ExternalType | undefined;
  return {
    kind: 'external',
    schema,
    validate(converted, reading) {
      const before = reading.failures;
      // What the model was told is checked first, by a validator that stops at the first error.
      if (isHugeValue(converted))
        void (stated ??= jsonSchemaType(schema)).validate(converted, reading);
      if (reading.failures > before) return undefined;
      const value = hasDates ? readDates(converted, shape, reading) : converted;
      if (reading.failures > before) return undefined;
      const nearMisses = findNearMisses(value, shape);

      function finish(result: Result, then: Reading): unknown {
        const output = outputOf(result, value, then);
        for (const { key, meant, path } of nearMisses) {
          const wasDropped = valueAt([...path, key], output) === undefined;
          if (wasDropped) then.unknownKey(key, [meant], path);
        }
        return output;
      }

      const result = isZod(source)
        ? validateWithZod(source, value)
        : source['~standard'].validate(value);
      if (!isThenable(result)) return finish(result, reading);
      let output: unknown;
      const done = reading.later(result, (settled, then) => (output = finish(settled, then)));
      return done.then(
        () => output,
        // The reading holds the same rejection.
        () => undefined,
      );
    },
  };
}

function describe(source: StandardSchema): JsonSchema {
  const { jsonSchema, vendor } = source['~standard'];
  if (!jsonSchema) {
    throw new Error(
      `this ${vendor} schema cannot describe itself as JSON Schema. Use zod 4.2 or ` +
        'later, or wrap a Valibot schema in toStandardJsonSchema()',
    );
  }
  return isZod(source) ? describeZod(jsonSchema) : jsonSchema.input({ target: 'draft-2020-12' });
}

function withoutMarks({ [COERCED_DATE]: _mark, ...schema }: JsonSchema): JsonSchema {
  return mapSubschemas(schema, withoutMarks);
}

function outputOf(result: Result, input: unknown, reading: Reading) {
  if (!result.issues) return result.value;
  if (result.issues.length === 0) reading.report(() => 'is not valid');
  for (const { message, path = [] } of result.issues) {
    const keys = path.map((step) => (typeof step === 'object' ? step.key : step));
    const steps = keys.map((key) => (typeof key === 'number' ? key : String(key)));
    const got = valueAt(steps, input);
    reading.report(() => `${message.replace(/\.$/, '')} (got ${describeValue(got)})`, steps);
  }
  return undefined;
}

const valueAt = (path: Path, root: unknown) =>
  path.reduce((at, key) => (at as Record<string, unknown> | undefined)?.[key], root);
