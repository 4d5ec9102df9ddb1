import type { ErrorObject } from 'ajv';
import type { JsonSchema } from '../../core/tool-info';
import { holdsLibrarySchema, isRecord, propertiesOf } from '../../json/json-schema';
import { modernise } from '../../json/modernise';
import { jsonTypeOf, SchemaShape, valuesOf } from '../../json/schema-shape';
import { describeValue } from '../../runtime/messages';
import { describeSchema } from '../describe';
import type { ExternalType } from '../model';
import type { Path, Reading } from '../read/reading';
import { compileSchema } from './compile-schema';

const DIALECTS = /draft-0[467]|2019-09|2020-12|json-schema\.org\/schema|spec\.openapis\.org/;

/** A value described by plain JSON Schema. Throws if that is not a valid schema. */
export function jsonSchemaType(given: JsonSchema): ExternalType {
  checkDialect(given);
  const schema = modernise(given);
  refuseLibrarySchemas(schema);
  const errorsIn = compileSchema(schema);
  return {
    kind: 'external',
    schema,
    validate(value, reading) {
      const errors = errorsIn(value);
      if (!errors) return value;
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

const isUnion = ({ keyword }: ErrorObject) => keyword === 'anyOf' || keyword === 'oneOf';

/** The keywords that `describeSchema` puts into words. */
const DESCRIBED =
  /^(type|enum|const|format|pattern|multipleOf|uniqueItems|(exclusiveM|m)(in|ax)(imum|Length|Items|Properties))$/;

/** Puts Ajv's errors in the words that every other parameter's problems have. */
function reportErrors(
  errors: ErrorObject[],
  value: unknown,
  root: JsonSchema,
  reading: Reading,
): void {
  const described = new Set<string>();
  const unions = errors.filter(isUnion);
  // Where no option of a union fits, one message names them all.
  const unionAt = new Map(unions.map((union) => [union.instancePath, union.parentSchema]));
  for (const error of withoutOtherOptions(errors, value, root)) {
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

/** Drops the errors that say why a union's other options do not fit. They would mislead the model. */
function withoutOtherOptions(errors: ErrorObject[], value: unknown, root: JsonSchema) {
  if (!errors.some(isUnion)) return errors;
  const shape = SchemaShape.of(root);
  const fitsAnOption = ({ keyword, instancePath, data }: ErrorObject) => {
    if (!['type', 'const', 'enum'].includes(keyword)) return false;
    const { types, branches } = shapeAt(pathOf(instancePath, value), value, shape);
    if (keyword === 'type') return types?.has(jsonTypeOf(data));
    return branches.some((branch) => valuesOf(branch)?.includes(data));
  };
  const causes = errors.filter((error) => !fitsAnOption(error));
  const explained = new Set(causes.flatMap(({ instancePath }) => placesAbove(instancePath)));
  return causes.filter((error) => !isUnion(error) || !explained.has(error.instancePath));
}

function shapeAt([step, ...rest]: Path, value: unknown, shape: SchemaShape): SchemaShape {
  if (step === undefined) return shape;
  const holder = value as Record<string, unknown>;
  const child = typeof step === 'number' ? shape.item(step) : shape.narrow(holder).property(step);
  return shapeAt(rest, holder[step], child);
}

const placesAbove = (pointer: string) =>
  [...pointer.matchAll(/\//g)].map(({ index }) => pointer.slice(0, index));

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
