import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { JsonSchema } from '../../core/tool-info';
import { isRecord, propertiesOf, withoutKeyword } from '../../json/json-schema';
import { jsonTypeOf, SchemaShape } from '../../json/schema-shape';
import { nearestName } from '../../runtime/nearest-name';
import { isThenable } from '../../runtime/promises';
import { describeValue } from '../../runtime/messages';
import type { ExternalType } from '../model';
import { toDate } from '../read/convert';
import type { Path, Reading } from '../read/reading';
import {
  COERCED_DATE,
  converterOf,
  describeZod,
  assertNotHuge,
  isZod,
  pathOfIssue,
  validateWith,
} from './libraries';

type Result = StandardSchemaV1.Result<unknown>;

/** A value described by zod, Valibot, ArkType or the like. Throws if it has no JSON Schema. */
export function standardSchemaType(source: StandardSchemaV1): ExternalType {
  const { $schema, ...described } = describe(source);
  const marked = withObjectType(described);
  const shape = SchemaShape.of(marked);
  const hasDates = JSON.stringify(marked).includes(COERCED_DATE);
  const schema = hasDates ? withoutKeyword(marked, COERCED_DATE) : marked;
  return {
    kind: 'external',
    schema,
    validate(converted, reading) {
      const before = reading.failures;
      assertNotHuge(converted);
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

      const result = validateWith(source, value);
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

function describe(source: StandardSchemaV1): JsonSchema {
  const converter = converterOf(source);
  return isZod(source) ? describeZod(converter) : converter.input({ target: 'draft-2020-12' });
}

/** Adds `type: "object"` to a union or an intersection of objects, whose schema need not say so. */
function withObjectType(schema: JsonSchema): JsonSchema {
  const { types } = SchemaShape.of(schema);
  const isObject = types?.size === 1 && types.has('object');
  return isObject && schema.type === undefined ? { type: 'object', ...schema } : schema;
}

function outputOf(result: Result, input: unknown, reading: Reading) {
  if (!result.issues) return result.value;
  if (result.issues.length === 0) reading.report(() => 'is not valid');
  for (const issue of result.issues) {
    const steps = pathOfIssue(issue);
    const got = valueAt(steps, input);
    reading.report(() => `${issue.message.replace(/\.$/, '')} (got ${describeValue(got)})`, steps);
  }
  return undefined;
}

const valueAt = (path: Path, root: unknown) =>
  path.reduce((at, key) => (at as Record<string, unknown> | undefined)?.[key], root);

// A schema library guesses in two places where a DTO refuses: it drops a misspelt key and uses the
// default, and it makes some date out of almost anything.

/** Replaces a value. `path` changes as the walk goes on. */
type Visit = (value: unknown, shape: SchemaShape, path: Path) => unknown;

/** Visits each place in a value that the schema describes. Changes the value in place. */
function walk(value: unknown, shape: SchemaShape, visit: Visit, path: (string | number)[] = []) {
  const narrowed = isRecord(value) ? shape.narrow(value) : shape;
  const enter = (step: string | number, child: SchemaShape) => {
    const holder = value as Record<string | number, unknown>;
    path.push(step);
    holder[step] = walk(holder[step], child, visit, path);
    path.pop();
  };
  if (Array.isArray(value)) value.forEach((_, index) => enter(index, shape.item(index)));
  else if (isRecord(value))
    for (const key of Object.keys(value)) enter(key, narrowed.property(key));
  return visit(value, narrowed, path);
}

/** Holds each `z.coerce.date()` to the rules of a `Date`: `new Date()` reads null as 1970. */
function readDates(input: unknown, root: SchemaShape, reading: Reading): unknown {
  return walk(input, root, (value, shape, path) => {
    if (!shape.branches.some((branch) => branch[COERCED_DATE])) return value;
    const type = jsonTypeOf(value);
    const options = [
      ...shape.allowing(type),
      ...(type === 'integer' ? shape.allowing('number') : []),
    ];
    if (options.some((branch) => !branch[COERCED_DATE])) return value;
    const wanted = () => 'a date (2030-01-31), or a time with its offset (2030-01-31T09:30:00Z)';
    return toDate(value)?.toISOString() ?? reading.expected(wanted, value, path);
  });
}

/** A key that the schema does not know, beside absent ones of which it resembles one. */
interface NearMiss {
  key: string;
  meant: string;
  /** Of the object that holds the key. */
  path: Path;
}

function findNearMisses(input: unknown, root: SchemaShape): NearMiss[] {
  const misses: NearMiss[] = [];
  walk(input, root, (value, shape, path) => {
    if (!isRecord(value)) return value;
    const unknown = Object.keys(value).filter((key) => !shape.declares(key));
    const absent = unknown.length > 0 ? absentKeys(value, shape) : [];
    for (const key of absent.length > 0 ? unknown : []) {
      const meant = nearestName(key, absent);
      if (meant !== undefined) misses.push({ key, meant, path: [...path] });
    }
    return value;
  });
  return misses;
}

/** The declared keys that `value` lacks. None if the schema itself keeps or refuses other keys. */
function absentKeys(value: object, shape: SchemaShape): string[] {
  const objects = shape.allowing('object');
  const speaksOfOthers = objects.every((b) => 'additionalProperties' in b || b.patternProperties);
  if (speaksOfOthers) return [];
  const declared = objects.flatMap((branch) => Object.keys(propertiesOf(branch)));
  return declared.filter((key) => !Object.hasOwn(value, key));
}
