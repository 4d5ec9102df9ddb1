// A schema from an outside party may be invalid, huge, or made to take for ever. It is checked here
// without being compiled, since most such tools are never called.
import { Refusal } from '../../core/errors';
import { DEFAULT_LIMITS } from '../../core/limits';
import type { JsonSchema } from '../../core/tool-info';
import { measure } from '../../json/arguments';
import {
  holdsLibrarySchema,
  isRecord,
  listOf,
  mapSubschemas,
  resolveReference,
  subschemasOf,
} from '../../json/json-schema';
import { modernise } from '../../json/modernise';
import { quote } from '../../runtime/messages';
import { withinTimeLimit } from '../../runtime/time-limit';
import { type ArgumentReader, argumentReader } from '../read-arguments';
import { compilePattern } from './compile-schema';
import { jsonSchemaType } from './json-schema-type';

const LIMITS = { ...DEFAULT_LIMITS, maxArgumentBytes: 100_000, maxDepth: 64 };
/** With each reference counted as what it stands for. */
const MAX_UNFOLDED_CHARS = 500_000;
/** Of the subschemas that apply to one value. */
const MAX_ALTERNATIVES = 2_000;

const TYPES: unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const isType = (value: unknown) => TYPES.includes(value);
const isText = (value: unknown) => typeof value === 'string';
const isSchema = (value: unknown) => isRecord(value) || typeof value === 'boolean';
const isListOf = (isItem: (item: unknown) => boolean) => (value: unknown) =>
  Array.isArray(value) && value.every(isItem);
const areSchemas = (value: unknown) => isRecord(value) && Object.values(value).every(isSchema);

/** The keywords that give a schema its shape. A provider refuses a whole request for a wrong one. */
const KEYWORDS: [keywords: string[], isValid: (value: unknown) => boolean][] = [
  [['type'], (value) => isType(value) || isListOf(isType)(value)],
  [['properties', 'patternProperties'], areSchemas],
  [['items', 'additionalProperties', 'not'], isSchema],
  [['allOf', 'anyOf', 'oneOf', 'prefixItems'], isListOf(isSchema)],
  [['required'], isListOf(isText)],
  [['enum'], Array.isArray],
  [['$ref', 'pattern', 'format', 'description', 'title'], isText],
  [['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'], Number.isFinite],
  [['minLength', 'maxLength', 'minItems', 'maxItems'], Number.isInteger],
];
const CHECKS = new Map(KEYWORDS.flatMap(([keys, isValid]) => keys.map((key) => [key, isValid])));

const NEED_A_CLOSER_LOOK = new Set([
  ...['$ref', '$dynamicRef', '$recursiveRef', 'pattern', 'patternProperties'],
  // The marks of a library's schema object.
  ...['~standard', 'def'],
]);

/** Throws the reason why a schema is invalid, or would take too long to describe. */
export function checkUntrustedSchema(given: JsonSchema): void {
  try {
    measure(given, LIMITS);
  } catch {
    const { maxArgumentBytes: bytes, maxDepth: levels } = LIMITS;
    throw new Error(`its schema has over ${bytes} bytes, over ${levels} levels or a "__proto__"`);
  }
  if (!isPlainlyValid(given)) checkUnfolded(modernise(given));
}

/** True for most schemas, which are then spared the rewriting that references and old drafts need. */
function isPlainlyValid(schema: JsonSchema): boolean {
  const isFine = (keyword: string) =>
    !NEED_A_CLOSER_LOOK.has(keyword) && CHECKS.get(keyword)?.(schema[keyword]) !== false;
  return Object.keys(schema).every(isFine) && subschemasOf(schema).every(isPlainlyValid);
}

function checkUnfolded(root: JsonSchema): void {
  if (holdsLibrarySchema(root)) throw new Error('its schema is a library object, not JSON Schema');
  const targetsOf = ({ $ref }: JsonSchema) =>
    typeof $ref === 'string' ? [follow($ref, root)] : [];

  // A cycle counts as endless here: the schema would apply to its own value again and again.
  const alternativesOf = summing(Infinity, (schema) => {
    const members = [schema.allOf, schema.anyOf, schema.oneOf].flatMap(listOf).filter(isRecord);
    return [1, [...targetsOf(schema), ...members]];
  });
  // A cycle through a property or an item, as in a tree, counts as nothing: it stays a reference.
  const charsOf = summing(0, (schema) => {
    checkKeywords(schema);
    if (alternativesOf(schema) > MAX_ALTERNATIVES) {
      throw new Error(`its schema is circular, or has over ${MAX_ALTERNATIVES} alternatives`);
    }
    const { $defs, ...rules } = schema;
    const parts = targetsOf(schema);
    const own = mapSubschemas(rules, (part) => {
      parts.push(part);
      return {};
    });
    return [JSON.stringify(own).length, parts];
  });
  if (charsOf(root) > MAX_UNFOLDED_CHARS) {
    throw new Error(`its schema unfolds to over ${MAX_UNFOLDED_CHARS} characters`);
  }
}

/** Adds up a schema's own amount and those of its parts, visiting each once. */
function summing(
  amountOfCycle: number,
  split: (schema: JsonSchema) => [own: number, parts: JsonSchema[]],
): (schema: JsonSchema) => number {
  const sums = new Map<JsonSchema, number>();
  return function sumOf(schema): number {
    if (!sums.has(schema)) {
      sums.set(schema, amountOfCycle);
      const [own, parts] = split(schema);
      sums.set(
        schema,
        parts.reduce((sum, part) => sum + sumOf(part), own),
      );
    }
    return sums.get(schema)!;
  };
}

function checkKeywords(schema: JsonSchema): void {
  for (const [keyword, value] of Object.entries(schema)) {
    if (CHECKS.get(keyword)?.(value) === false) {
      throw new Error(`its schema has an invalid "${keyword}"`);
    }
  }
  if (typeof schema.pattern === 'string') compilePattern(schema.pattern);
  Object.keys(schema.patternProperties ?? {}).forEach(compilePattern);
}

function follow(reference: string, root: JsonSchema): JsonSchema {
  const target = resolveReference(reference, root);
  if (target) return target;
  throw new Error(`the reference ${quote(reference)} is not in its schema`);
}

const TIME_LIMIT_MS = 2_000;

let areReadersLoaded = false;

/**
 * Reads arguments by a server's schema, which is compiled at the first call. A `pattern` can take
 * years over a short text, so reading has a time limit. `onUnusable` hears of a schema that fails.
 */
export function untrustedReader(
  schema: JsonSchema,
  onUnusable: (reason: unknown) => void,
): ArgumentReader {
  let read: ArgumentReader | undefined;
  const unusable = (reason: unknown) => {
    onUnusable(reason);
    return new Refusal('internal_error', 'The call did not run: the tool has an unusable schema.');
  };
  return (raw, limits) => {
    try {
      read ??= argumentReader(jsonSchemaType(schema));
    } catch (error) {
      throw unusable(error);
    }
    loadReaders();
    try {
      return withinTimeLimit(TIME_LIMIT_MS, () => read!(raw, limits));
    } catch (error) {
      if ((error as { code?: unknown }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      throw unusable(`checking arguments by its schema took over ${TIME_LIMIT_MS} ms`);
    }
  };
}

/** Loads the reader's lazy modules outside the time limit. Stopped halfway, they would stay broken. */
function loadReaders(): void {
  if (areReadersLoaded) return;
  areReadersLoaded = true;
  try {
    argumentReader(jsonSchemaType({ type: 'object', required: ['a'] }))({}, DEFAULT_LIMITS);
  } catch {
    // The arguments are wrong on purpose, since the code that explains errors must load too.
  }
}
