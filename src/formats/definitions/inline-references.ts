import { quote } from '../../core/excerpt';
import { intersect } from '../../core/intersect';
import { type JsonSchema, mapSubschemas, resolveReference } from '../../core/json-schema';
import { UnsendableSchema } from './unsendable-schema';

/** Definitions that each use the next one twice double in size at every step. Past this, they stay. */
const MAX_INLINED_CHARS = 50_000;

export interface Inlined {
  schema: JsonSchema;
  /** What is still referred to, as `#/$defs/name`. */
  definitions: Map<string, JsonSchema>;
  recursive: boolean;
}

/**
 * Puts each definition in the place of its references, since some servers drop `$ref` unread.
 * `root` has been through `modernise`.
 */
export function inlineReferences(root: JsonSchema): Inlined {
  const definitions = new Map<string, JsonSchema>();
  const names = new Map<JsonSchema, string>();
  /** Undefined while the target is being expanded. */
  const expanded = new Map<JsonSchema, JsonSchema | undefined>();
  let recursive = false;

  function keep(target: JsonSchema, reference: string): string {
    let name = names.get(target);
    if (name === undefined) {
      name = /[\w-]+$/.exec(reference)?.[0] ?? 'Arguments';
      while (definitions.has(name)) name += '_';
      names.set(target, name);
      definitions.set(name, {});
    }
    return name;
  }

  function follow(reference: string): JsonSchema {
    const target = resolveReference(reference, root);
    if (!target)
      throw new UnsendableSchema(`the reference ${quote(reference)} is not in its schema`);
    if (!expanded.has(target)) {
      expanded.set(target, undefined);
      const body = expand(target);
      const stays = names.has(target) || JSON.stringify(body).length > MAX_INLINED_CHARS;
      if (stays) definitions.set(keep(target, reference), body);
      expanded.set(target, stays ? referenceTo(keep(target, reference)) : body);
    }
    const inlined = expanded.get(target);
    if (!inlined) recursive = true;
    return inlined ?? referenceTo(keep(target, reference));
  }

  function expand(schema: JsonSchema): JsonSchema {
    const { $ref, $defs, $comment, ...rules } = schema;
    const own = mapSubschemas(rules, expand);
    return typeof $ref === 'string' ? intersect(own, follow($ref)) : own;
  }

  const schema = expand(root);
  return { schema, definitions, recursive };
}

const PREFIX = '#/$defs/';
const referenceTo = (name: string) => ({ $ref: PREFIX + name });

/** The name in `Inlined.definitions` that a remaining reference points to. */
export const definitionName = (reference: string) => reference.slice(PREFIX.length);
