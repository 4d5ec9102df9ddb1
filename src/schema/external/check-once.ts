// Where two members of an `allOf` declare one recursive property, Ajv checks the child for each,
// the grandchild four times, and so on. Here each definition remembers the values that passed it.
import type { Ajv, ErrorObject } from 'ajv';
import { isRecord, type JsonSchema } from '../../core/json-schema';
import { recursThrough } from './unions';

/** Keywords of toolbind's own, whose value is the set of what has passed. */
const [HAS_PASSED, REMEMBER] = ['toolbindHasPassed', 'toolbindRemember'];

export function addCheckOnceKeywords(ajv: Ajv): void {
  const has = (passed: Set<unknown>, value: unknown) => passed.has(value);
  const add = (passed: Set<unknown>, value: unknown) => passed.add(value).size > 0;
  ajv.addKeyword({ keyword: HAS_PASSED, errors: false, validate: has });
  ajv.addKeyword({ keyword: REMEMBER, errors: false, validate: add });
}

/** Whether a recursive schema applies several subschemas to one value. */
export const hasRecursiveOverlap = (root: JsonSchema): boolean =>
  recursThrough(
    root,
    (schema) =>
      schema.allOf ??
      schema.if ??
      schema.dependentSchemas ??
      schema.dependencies ??
      (schema.$ref && (schema.properties ?? schema.items)),
  );

/** Undefined for a valid value. */
export type ErrorsIn = (value: unknown) => ErrorObject[] | undefined;

/** `compile` must make a validator that stops at the first error. */
export function checkingOnce(
  root: JsonSchema,
  compile: (schema: JsonSchema) => ErrorsIn,
): ErrorsIn {
  // These keywords need to see every check that is made.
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
