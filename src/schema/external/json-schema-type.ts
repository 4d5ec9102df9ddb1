import type { ValidateFunction } from 'ajv';
import { isRecord, type JsonSchema, mapSubschemas } from '../../core/json-schema';
import { modernise } from '../../core/modernise';
import type { ExternalType } from '../model';
import { compileSchema } from './compile-schema';
import { isLargeValue } from './large-value';
import { reportErrors } from './report-errors';
import { hasRecursiveUnion, withTagsFirst } from './unions';

const DIALECTS = /draft-0[467]|2019-09|2020-12|json-schema\.org\/schema|spec\.openapis\.org/;

/** A value described by plain JSON Schema. Throws if that is not a valid schema. */
export function jsonSchemaType(given: JsonSchema): ExternalType {
  checkDialect(given);
  const schema = refuseLibrarySchemas(modernise(given));
  const recursive = hasRecursiveUnion(schema);
  const first = compileSchema(recursive ? withTagsFirst(schema) : schema, { allErrors: false });
  let all: ValidateFunction | undefined;
  return {
    kind: 'external',
    schema,
    validate(value, reading) {
      if (first(value)) return value;
      let { errors } = first;
      if (!recursive && !isLargeValue(value)) {
        all ??= compileSchema(schema, { allErrors: true });
        all(value);
        ({ errors } = all);
      }
      reportErrors(errors ?? [], value, schema, reading);
      return undefined;
    },
  };
}

function checkDialect({ $schema }: JsonSchema): void {
  if ($schema === undefined || (typeof $schema === 'string' && DIALECTS.test($schema))) return;
  throw new Error('its "$schema" must be draft-04, draft-06, draft-07, 2019-09 or 2020-12');
}

/** Read as JSON Schema, a zod schema or a JSON copy of one says `type: "object"` and checks nothing. */
function refuseLibrarySchemas(schema: JsonSchema): JsonSchema {
  const isZod =
    isRecord(schema.def) && schema.type !== undefined && schema.def.type === schema.type;
  if (!isZod && !('~standard' in schema)) return mapSubschemas(schema, refuseLibrarySchemas);
  throw new Error(
    'a zod or other Standard Schema cannot stand inside a JSON Schema, or be copied as JSON. ' +
      'Give it as the whole schema',
  );
}
