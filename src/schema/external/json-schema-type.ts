import { holdsLibrarySchema, type JsonSchema } from '../../core/json-schema';
import { modernise } from '../../core/modernise';
import type { ExternalType } from '../model';
import { checkingOnce, type ErrorsIn, hasRecursiveOverlap } from './check-once';
import { compileSchema } from './compile-schema';
import { isLargeValue } from './large-value';
import { reportErrors } from './report-errors';
import { hasRecursiveUnion, withTagsFirst } from './unions';

const DIALECTS = /draft-0[467]|2019-09|2020-12|json-schema\.org\/schema|spec\.openapis\.org/;

/** A value described by plain JSON Schema. Throws if that is not a valid schema. */
export function jsonSchemaType(given: JsonSchema): ExternalType {
  checkDialect(given);
  const schema = modernise(given);
  refuseLibrarySchemas(schema);
  const overlaps = hasRecursiveOverlap(schema);
  const recursive = overlaps || hasRecursiveUnion(schema);
  const ordered = recursive ? withTagsFirst(schema) : schema;
  const compile = (source: JsonSchema) => compileSchema(source, { allErrors: false });
  const firstErrorsIn = overlaps ? checkingOnce(ordered, compile) : compile(ordered);
  let allErrorsIn: ErrorsIn | undefined;
  return {
    kind: 'external',
    schema,
    validate(value, reading) {
      let errors = firstErrorsIn(value);
      if (!errors) return value;
      if (!recursive && !isLargeValue(value)) {
        allErrorsIn ??= compileSchema(schema, { allErrors: true });
        errors = allErrorsIn(value) ?? errors;
      }
      reportErrors(errors, value, schema, reading);
      return undefined;
    },
  };
}

function checkDialect({ $schema }: JsonSchema): void {
  if ($schema === undefined || (typeof $schema === 'string' && DIALECTS.test($schema))) return;
  throw new Error('its "$schema" must be draft-04, draft-06, draft-07, 2019-09 or 2020-12');
}

function refuseLibrarySchemas(schema: JsonSchema): void {
  if (!holdsLibrarySchema(schema)) return;
  throw new Error(
    'a zod or other Standard Schema cannot stand inside a JSON Schema, or be copied as JSON. ' +
      'Give it as the whole schema',
  );
}
