import type { Ajv, CodeKeywordDefinition, ErrorObject } from 'ajv';
import type { JsonSchema } from '../../core/tool-info';
import { canonicalJson } from '../../json/arguments';
import { isRecord, mapSubschemas, resolveReference } from '../../json/json-schema';
import { valuesOf } from '../../json/schema-shape';
import { messageOf } from '../../runtime/messages';
import { isLargeValue } from './libraries';

/** Gives a value's errors, or undefined if it is valid. */
type ErrorsIn = (value: unknown) => ErrorObject[] | undefined;

/**
 * The validator for a schema that has been through `modernise`. It stops at the first error, and
 * looks for the others only where that is quick: in a small value, under a schema without recursion.
 */
export function compileSchema(schema: JsonSchema): ErrorsIn {
  const overlaps = hasRecursiveOverlap(schema);
  const isRecursive = overlaps || hasRecursiveUnion(schema);
  const ordered = isRecursive ? withTagsFirst(schema) : schema;
  const firstErrorsIn = overlaps ? checkingOnce(ordered) : compile(ordered);
  let allErrorsIn: ErrorsIn | undefined;
  return (value) => {
    const first = firstErrorsIn(value);
    if (!first || isRecursive || isLargeValue(value)) return first;
    return (allErrorsIn ??= compile(schema, { allErrors: true }))(value) ?? first;
  };
}

/** By whether they collect all errors. */
const compilers = new Map<boolean, Ajv>();

function compile(schema: JsonSchema, { allErrors = false } = {}): ErrorsIn {
  const { $async, ...rest } = schema;
  const ajv = compilers.get(allErrors) ?? createCompiler(allErrors);
  compilers.set(allErrors, ajv);
  try {
    const isValid = ajv.compile(rest);
    return (value) => (isValid(value) ? undefined : (isValid.errors ?? []));
  } catch (error) {
    if (!/call stack size/.test(messageOf(error))) throw error;
    throw new Error('it is too deep, or has too many alternatives. List plain values in "enum"');
  } finally {
    // Ajv would otherwise keep every schema that it has compiled.
    ajv.removeSchema(rest);
  }
}

/** Ajv loads on first use, so that a program with only decorated tools never pays for it. */
function createCompiler(allErrors: boolean): Ajv {
  const { default: Compiler } = require('ajv/dist/2020') as { default: typeof Ajv };
  const ajv = new Compiler({
    allErrors,
    verbose: true,
    strict: false,
    strictNumbers: true,
    logger: false,
    ownProperties: true,
    code: { regExp: Object.assign(compilePattern, { code: 'compilePattern' }) },
  });
  // Adds draft 7's meta-schema, to which a parameter that is itself a schema may refer.
  ajv.addMetaSchema(require('ajv/dist/refs/json-schema-draft-07.json') as object, undefined, false);
  addFormats(ajv);
  addCheckOnceKeywords(ajv);
  forgetMissesOfContains(ajv);
  checkMembersInSequence(ajv);
  ajv.removeKeyword('multipleOf').addKeyword({
    keyword: 'multipleOf',
    type: 'number',
    schemaType: 'number',
    errors: false,
    error: { message: ({ schema }) => `must be a multiple of ${schema}` },
    validate: isMultiple,
  });
  // Replaces `uniqueItems` with a linear check. Ajv's own compares every pair of objects.
  return ajv.removeKeyword('uniqueItems').addKeyword({
    keyword: 'uniqueItems',
    type: 'array',
    schemaType: 'boolean',
    errors: false,
    error: { message: 'must not have duplicate items' },
    validate: (unique: boolean, items: unknown[]) => !unique || areDistinct(items),
  });
}

/** Drops the error that Ajv keeps for each item that `contains` passes over. No such item is wrong. */
function forgetMissesOfContains(ajv: Ajv): void {
  const contains = ajv.getKeyword('contains') as CodeKeywordDefinition;
  ajv.removeKeyword('contains').addKeyword({
    ...contains,
    code(context) {
      const checkItem = context.subschema.bind(context);
      context.subschema = (...item) => {
        const checked = checkItem(...item);
        context.reset();
        return checked;
      };
      contains.code(context);
    },
  });
}

/**
 * To stop at the first error, Ajv nests each member's check inside the one before, and thousands of
 * levels overflow the stack. Closing each `if (valid)` before the next one opens stops just as early.
 */
function checkMembersInSequence(ajv: Ajv): void {
  for (const keyword of ['properties', 'prefixItems', 'allOf']) {
    const definition = ajv.getKeyword(keyword) as CodeKeywordDefinition;
    const { code } = definition;
    definition.code = (context) => {
      const continueIf = context.ok.bind(context);
      let isOpen = false;
      context.ok = (valid) => {
        if (isOpen) context.gen.endIf();
        continueIf(valid);
        isOpen = !context.allErrors;
      };
      code(context);
    };
  }
}

function areDistinct(items: unknown[]): boolean {
  const seen = new Set<string>();
  return items.every((item, index) => seen.add(canonicalJson(item)).size > index);
}

/** Allows a relative rounding error: in binary, 0.07 / 0.01 is not quite 7. */
function isMultiple(step: number, value: number): boolean {
  if (Number.isInteger(step)) return value % step === 0;
  const steps = Math.abs(value / step);
  return Math.abs(steps - Math.round(steps)) <= 4 * Number.EPSILON * steps;
}

/** Syntax that, without the `u` flag, would silently stand for its own letters: `\p{L}`, `\Z`, `[:alpha:]`. */
const MISREAD = /\\(?![bBdDsSwWfnrtvck]|x[\dA-Fa-f]{2}|u[\dA-Fa-f]{4})[A-Za-z]|\[:[a-z]+:\]/;

/**
 * The expression for a schema's `pattern`. JSON Schema asks for the `u` flag, which forbids much
 * that other languages and plain JavaScript allow, such as `\:` and `[\w-.]`.
 */
export function compilePattern(pattern: string): RegExp {
  const source = pattern.replace(/\\([^])/gu, (escape, character: string) =>
    /[\dA-Za-z]/.test(character) ? escape : literal(character),
  );
  try {
    return new RegExp(source, 'u');
  } catch {
    if (!MISREAD.test(pattern.replaceAll('\\\\', ''))) return new RegExp(pattern);
    throw new Error(`the pattern /${pattern}/ is not in JavaScript's syntax. Rewrite it in that`);
  }
}

const literal = (character: string) => `\\u{${character.codePointAt(0)!.toString(16)}}`;

/** The checks of ajv-formats, in time that grows in proportion to the text. */
function addFormats(ajv: Ajv): void {
  const formats = (require('ajv-formats') as typeof import('ajv-formats')).default;
  formats(ajv);
  const url = formats.get('url') as RegExp;
  ajv.addFormat('url', (text) => isUrl(text, url));
}

/**
 * Gives the library's expression only the scheme and the host. On a whole URL it tries every `:` with
 * every `@`, and all that it asks of the user and the path is that they hold no space.
 */
function isUrl(text: string, expression: RegExp): boolean {
  const [, scheme, authority] = /^([a-z]+:\/\/)([^/?#]*)/i.exec(text) ?? [];
  if (!authority || /\s/.test(text)) return false;
  const host = authority.slice(authority.lastIndexOf('@') + 1);
  return /^[^:]{1,255}(:\d+)?$/.test(host) && expression.test(`${scheme}${host}`);
}

// Where two members of an `allOf` declare one recursive property, Ajv checks the child for each,
// the grandchild four times, and so on. Here each definition remembers the values that passed it.

/** Keywords of toolbind's own, whose value is the set of what has passed. */
const [HAS_PASSED, REMEMBER] = ['toolbindHasPassed', 'toolbindRemember'];

function addCheckOnceKeywords(ajv: Ajv): void {
  const has = (passed: Set<unknown>, value: unknown) => passed.has(value);
  const add = (passed: Set<unknown>, value: unknown) => passed.add(value).size > 0;
  ajv.addKeyword({ keyword: HAS_PASSED, errors: false, validate: has });
  ajv.addKeyword({ keyword: REMEMBER, errors: false, validate: add });
}

/** Whether a recursive schema applies several subschemas to one value. */
const hasRecursiveOverlap = (root: JsonSchema): boolean =>
  recursThrough(
    root,
    (schema) =>
      schema.allOf ??
      schema.if ??
      schema.dependentSchemas ??
      schema.dependencies ??
      (schema.$ref && (schema.properties ?? schema.items)),
  );

/** A validator that checks each value against each definition at most once. */
function checkingOnce(root: JsonSchema): ErrorsIn {
  // No check is skipped under these keywords, which need to see every one.
  if (/"unevaluated(Properties|Items)":/.test(JSON.stringify(root))) return compile(root);

  const memories: Set<unknown>[] = [];
  function remembering(schema: unknown): JsonSchema {
    const passed = new Set<unknown>();
    memories.push(passed);
    return { if: { [HAS_PASSED]: passed }, else: { allOf: [schema, { [REMEMBER]: passed }] } };
  }
  const { $defs, ...rules } = root;
  const definitions = Object.entries(isRecord($defs) ? $defs : {});
  const errorsIn = compile({
    ...remembering(rules),
    $defs: Object.fromEntries(definitions.map(([name, schema]) => [name, remembering(schema)])),
  });
  return (value) => {
    try {
      return errorsIn(value)?.filter(({ schema }) => !(isRecord(schema) && HAS_PASSED in schema));
    } finally {
      for (const passed of memories) passed.clear();
    }
  };
}

// Ajv tries each option of a union in full, which in a recursive one takes exponential time
// unless it stops at the first error, and meets the option's tag before its children.

/** The same schema, with each object's `const` and `enum` properties before its others. */
function withTagsFirst(schema: JsonSchema, root = schema): JsonSchema {
  const copy = mapSubschemas(schema, (subschema) => withTagsFirst(subschema, root));
  if (!isRecord(copy.properties)) return copy;
  const isTag = (property: unknown) =>
    isRecord(property) && valuesOf(targetOf(property, root) ?? property) !== undefined;
  const entries = Object.entries(copy.properties);
  entries.sort(([, a], [, b]) => Number(isTag(b)) - Number(isTag(a)));
  return { ...copy, properties: Object.fromEntries(entries) };
}

/** Whether some `anyOf` or `oneOf` can be reached again from inside itself. */
const hasRecursiveUnion = (root: JsonSchema): boolean =>
  recursThrough(root, ({ anyOf, oneOf }) => anyOf ?? oneOf);

/** Whether one of the subschemas that `matches` can be reached again from inside itself. */
function recursThrough(root: JsonSchema, matches: (schema: JsonSchema) => unknown): boolean {
  const found = [...reachable(root, root), root].filter(matches);
  return found.some((schema) => reachable(schema, root).has(schema));
}

function reachable(from: JsonSchema, root: JsonSchema, found = new Set<JsonSchema>()) {
  const visit = (next: JsonSchema) => {
    if (!found.has(next)) reachable(next, root, found.add(next));
    return next;
  };
  mapSubschemas(from, visit);
  const target = targetOf(from, root);
  if (target) visit(target);
  return found;
}

const targetOf = ({ $ref }: JsonSchema, root: JsonSchema) =>
  typeof $ref === 'string' ? resolveReference($ref, root) : undefined;
