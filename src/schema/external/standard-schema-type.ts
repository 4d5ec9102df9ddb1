import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { isThenable } from '../../core/maybe-promise';
import { describeValue } from '../describe-value';
import type { ExternalType } from '../model';
import type { Reading } from '../read/reading';

type StandardSchema = StandardSchemaV1 & { '~standard': Partial<StandardJSONSchemaV1.Props> };

export const isStandardSchema = (schema: object): schema is StandardSchema => '~standard' in schema;

/** A value described by zod, Valibot, ArkType or the like. Throws if it has no JSON Schema. */
export function standardSchemaType(source: StandardSchema): ExternalType {
  const standard = source['~standard'];
  if (!standard.jsonSchema) {
    throw new Error(
      `this ${standard.vendor} schema cannot describe itself as JSON Schema. Use zod 4.2 or ` +
        'later, or wrap a Valibot schema in toStandardJsonSchema()',
    );
  }
  const { $schema, ...schema } = standard.jsonSchema.input({ target: 'draft-2020-12' });
  return {
    kind: 'external',
    schema,
    validate(value, reading) {
      const result = isZod(source) ? validateWithZod(source, value) : standard.validate(value);
      if (!isThenable(result)) return outputOf(result, value, reading);
      let output: unknown;
      const done = reading.later(
        result,
        (settled, then) => (output = outputOf(settled, value, then)),
      );
      return done.then(
        () => output,
        // The reading holds the same rejection.
        () => undefined,
      );
    },
  };
}

interface Zod {
  safeParseAsync(
    value: unknown,
  ): Promise<{ data?: unknown; error?: StandardSchemaV1.FailureResult }>;
}

const isZod = (schema: StandardSchema): schema is StandardSchema & Zod =>
  schema['~standard'].vendor === 'zod' && 'safeParseAsync' in schema;

/** zod's standard entry runs an async refinement twice, and leaves one rejection unhandled. */
async function validateWithZod(schema: Zod, value: unknown) {
  const { data, error } = await schema.safeParseAsync(value);
  return error ?? { value: data };
}

function outputOf(result: StandardSchemaV1.Result<unknown>, input: unknown, reading: Reading) {
  if (!result.issues) return result.value;
  if (result.issues.length === 0) reading.report(() => 'is not valid');
  for (const { message, path = [] } of result.issues) {
    const keys = path.map((step) => (typeof step === 'object' ? step.key : step));
    const steps = keys.map((key) => (typeof key === 'number' ? key : String(key)));
    const got = steps.reduce(
      (at, key) => (at as Record<string, unknown> | undefined)?.[key],
      input,
    );
    reading.report(() => `${message.replace(/\.$/, '')} (got ${describeValue(got)})`, steps);
  }
  return undefined;
}
