import { isRecord, type JsonSchema, mapSubschemas, resolveReference } from '../../core/json-schema';
import { valuesOf } from '../../core/schema-shape';

// Ajv tries each option of a union in full, which in a recursive one takes exponential time
// unless it stops at the first error, and meets the option's tag before its children.

/** The same schema, with each object's `const` and `enum` properties before its others. */
export function withTagsFirst(schema: JsonSchema, root = schema): JsonSchema {
  const copy = mapSubschemas(schema, (subschema) => withTagsFirst(subschema, root));
  if (!isRecord(copy.properties)) return copy;
  const isTag = (property: unknown) =>
    isRecord(property) && valuesOf(targetOf(property, root) ?? property) !== undefined;
  const entries = Object.entries(copy.properties);
  entries.sort(([, a], [, b]) => Number(isTag(b)) - Number(isTag(a)));
  return { ...copy, properties: Object.fromEntries(entries) };
}

/** Whether some `anyOf` or `oneOf` can be reached again from inside itself. */
export const hasRecursiveUnion = (root: JsonSchema): boolean =>
  recursThrough(root, ({ anyOf, oneOf }) => anyOf ?? oneOf);

/** Whether one of the subschemas that `matches` can be reached again from inside itself. */
export function recursThrough(root: JsonSchema, matches: (schema: JsonSchema) => unknown): boolean {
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
