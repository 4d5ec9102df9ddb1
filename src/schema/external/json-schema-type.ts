import type { ErrorObject, ValidateFunction } from 'ajv';
import { isRecord, type JsonSchema } from '../../core/json-schema';
import { propertiesOf } from '../../core/schema-shape';
import { describeSchema } from '../describe-schema';
import { describeValue } from '../describe-value';
import type { ExternalType } from '../model';
import type { Path, Reading } from '../read/reading';
import { compileSchema } from './compile-schema';

/** Ajv collects all errors in quadratic time, so larger values get only their first one. */
const MOST_VALUES_FOR_ALL_ERRORS = 2_000;

/** A value described by plain JSON Schema. Throws if that is not a valid schema. */
export function jsonSchemaType(schema: JsonSchema): ExternalType {
  const first = compileSchema(schema, { allErrors: false });
  let all: ValidateFunction | undefined;
  return {
    kind: 'external',
    schema,
    validate(value, reading) {
      if (first(value)) return value;
      let { errors } = first;
      if (countValues(value) <= MOST_VALUES_FOR_ALL_ERRORS) {
        all ??= compileSchema(schema, { allErrors: true });
        all(value);
        ({ errors } = all);
      }
      report(errors ?? [], value, schema, reading);
      return undefined;
    },
  };
}

function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, child) => sum + countValues(child), 1);
}

/** The keywords that `describeSchema` puts into words. */
const DESCRIBED =
  /^(type|enum|const|format|pattern|multipleOf|uniqueItems|(exclusiveM|m)(in|ax)(imum|Length|Items|Properties))$/;

function report(errors: ErrorObject[], value: unknown, root: JsonSchema, reading: Reading): void {
  const described = new Set<string>();
  const unions = errors.filter(({ keyword }) => keyword === 'anyOf' || keyword === 'oneOf');
  // Where no option of a union fits, one message names them all.
  const unionAt = new Map(unions.map((union) => [union.instancePath, union.parentSchema]));
  for (const error of errors) {
    const path = pathOf(error.instancePath, value);
    const schema = (isRecord(error.parentSchema) ? error.parentSchema : {}) as JsonSchema;
    const params = error.params as Record<string, string | undefined>;
    const extra = params.additionalProperty ?? params.unevaluatedProperty;
    if (extra !== undefined) reading.unknownKey(extra, Object.keys(propertiesOf(schema)), path);
    else if (params.missingProperty !== undefined) {
      const wanted = { allOf: [propertiesOf(schema)[params.missingProperty] ?? {}] };
      reading.expected(() => describeSchema(wanted, root), undefined, [
        ...path,
        params.missingProperty,
      ]);
    } else if (DESCRIBED.test(error.keyword) && (schema.type || /enum|const/.test(error.keyword))) {
      if (described.has(error.instancePath)) continue;
      described.add(error.instancePath);
      const wanted = (unionAt.get(error.instancePath) ?? schema) as JsonSchema;
      reading.expected(() => describeSchema(wanted, root), error.data, path);
    } else if (!described.has(error.instancePath)) {
      reading.report(() => `${error.message} (got ${describeValue(error.data)})`, path);
    }
  }
}

function pathOf(pointer: string, root: unknown): Path {
  let value = root;
  return pointer
    .split('/')
    .slice(1)
    .map((escaped) => {
      const key = escaped.replaceAll('~1', '/').replaceAll('~0', '~');
      const step = Array.isArray(value) ? Number(key) : key;
      value = (value as Record<string, unknown> | undefined)?.[key];
      return step;
    });
}
