import type { ValidateFunction } from 'ajv';
import type { JsonSchema } from '../../core/json-schema';
import type { ExternalType } from '../model';
import { compileSchema } from './compile-schema';
import { reportErrors } from './report-errors';
import { hasRecursiveUnion, withTagsFirst } from './unions';

/** Ajv collects all errors in quadratic time, so larger values get only their first one. */
const MOST_VALUES_FOR_ALL_ERRORS = 2_000;

/** A value described by plain JSON Schema. Throws if that is not a valid schema. */
export function jsonSchemaType(schema: JsonSchema): ExternalType {
  const recursive = hasRecursiveUnion(schema);
  const first = compileSchema(recursive ? withTagsFirst(schema) : schema, { allErrors: false });
  let all: ValidateFunction | undefined;
  return {
    kind: 'external',
    schema,
    validate(value, reading) {
      if (first(value)) return value;
      let { errors } = first;
      if (!recursive && countValues(value) <= MOST_VALUES_FOR_ALL_ERRORS) {
        all ??= compileSchema(schema, { allErrors: true });
        all(value);
        ({ errors } = all);
      }
      reportErrors(errors ?? [], value, schema, reading);
      return undefined;
    },
  };
}

function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, child) => sum + countValues(child), 1);
}
