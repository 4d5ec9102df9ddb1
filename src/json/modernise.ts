import type { JsonSchema } from '../core/tool-info';
import { followPointer, isRecord, listOf, mapSubschemas, propertiesOf } from './json-schema';

/** What only serves to find a subschema or to name its draft. */
const BOOKKEEPING = [
  ...['$schema', '$id', 'id', '$anchor', '$dynamicAnchor', '$recursiveAnchor'],
  ...['$defs', 'definitions', 'components', '$dynamicRef', '$recursiveRef'],
];

/**
 * A schema of any draft, or of OpenAPI 3.0, in the one form that describing, converting and
 * validating all start from: draft 2020-12, in which each reference is `#` or `#/$defs/name`.
 * A reference that leads nowhere is left for the caller to refuse.
 */
export function modernise(root: JsonSchema): JsonSchema {
  const references = new References(root);
  const pointers = new Map<JsonSchema | boolean, string>([[root, '#']]);
  const definitions = new Map<string, JsonSchema>();

  function pointerTo(target: JsonSchema | boolean | undefined, reference: string): string {
    if (target === undefined) return reference;
    if (!pointers.has(target)) {
      let name = /[\w-]+$/.exec(reference)?.[0] ?? 'Value';
      while (definitions.has(name)) name += '_';
      pointers.set(target, `#/$defs/${name}`);
      // Reserves the name before the rewrite, because the target may lead back here.
      definitions.set(name, {});
      definitions.set(name, isRecord(target) ? rewrite(target) : target ? {} : { not: {} });
    }
    return pointers.get(target)!;
  }

  function rewrite(schema: JsonSchema): JsonSchema {
    const rules = { ...schema };
    for (const keyword of BOOKKEEPING) delete rules[keyword];
    const modern = mapSubschemas(rules, rewrite);
    const { $ref } = schema;
    if (typeof $ref === 'string') modern.$ref = pointerTo(references.resolve($ref, schema), $ref);
    const dynamic = schema.$dynamicRef ?? schema.$recursiveRef;
    if (typeof dynamic === 'string') {
      const pointer = pointerTo(references.resolveDynamic(dynamic, schema), dynamic);
      modern.allOf = [...listOf(modern.allOf), { $ref: pointer }];
    }
    moderniseTuple(modern);
    moderniseBound(modern, 'minimum', 'exclusiveMinimum');
    moderniseBound(modern, 'maximum', 'exclusiveMaximum');
    moderniseRequired(modern, propertiesOf(schema));
    return withoutNullable(modern, schema === root);
  }

  const modern = rewrite(root);
  return definitions.size > 0 ? { ...modern, $defs: Object.fromEntries(definitions) } : modern;
}

/** Up to 2019-09, a tuple is a list under `items`. */
function moderniseTuple(schema: JsonSchema): void {
  const { items, additionalItems } = schema;
  delete schema.additionalItems;
  if (!Array.isArray(items)) return;
  if (items.length > 0) schema.prefixItems = items;
  if (additionalItems === undefined) delete schema.items;
  else schema.items = additionalItems;
}

/** In draft 4 and OpenAPI 3.0, `exclusiveMinimum` is a flag on `minimum`. */
function moderniseBound(schema: JsonSchema, inclusive: string, exclusive: string): void {
  if (schema[exclusive] === false) delete schema[exclusive];
  if (schema[exclusive] !== true || schema[inclusive] === undefined) return;
  schema[exclusive] = schema[inclusive];
  delete schema[inclusive];
}

/** In draft 3, and in many schemas written by hand, a property says `required: true` itself. */
function moderniseRequired(schema: JsonSchema, properties: Record<string, unknown>): void {
  if (typeof schema.required === 'boolean') delete schema.required;
  const flagged = Object.entries(properties)
    .filter(([, property]) => isRecord(property) && property.required === true)
    .map(([key]) => key);
  const listed = schema.required ?? [];
  if (flagged.length > 0 && Array.isArray(listed)) {
    schema.required = [...new Set([...listOf(listed), ...flagged])];
  }
}

/** OpenAPI's `nullable` as a type, also beside an enum, a reference or a union, where generators put it. */
function withoutNullable({ nullable, ...schema }: JsonSchema, isRoot: boolean): JsonSchema {
  if (nullable !== true) return schema;
  const hasOtherRules = ['$ref', 'allOf', 'anyOf', 'oneOf', 'not', 'const'].some(
    (k) => k in schema,
  );
  if (hasOtherRules && !(isRoot && schema.type === 'object')) {
    const { description, ...rules } = schema;
    return { ...(description !== undefined && { description }), anyOf: [rules, { type: 'null' }] };
  }
  if (schema.type !== undefined) schema.type = [...new Set([schema.type, 'null'].flat())];
  if (Array.isArray(schema.enum)) schema.enum = [...new Set([...listOf(schema.enum), null])];
  return schema;
}

/** The address of a schema that names none, for relative ones to start from. */
const NO_ADDRESS = 'schema://local/';

/** Finds what the references in one schema document point to. Nothing is ever fetched. */
class References {
  /** By absolute address, the subschemas that have an `$id` or an anchor. */
  private readonly labelled = new Map<string, JsonSchema>();
  /** By subschema, the address that its references are relative to. */
  private readonly bases = new Map<JsonSchema, string>();

  constructor(private readonly root: JsonSchema) {
    this.labelled.set(NO_ADDRESS, root);
    this.index(root, NO_ADDRESS);
  }

  /** The target of a reference that stands in `from`: by JSON Pointer, anchor or `$id`. */
  resolve(reference: string, from: JsonSchema): JsonSchema | boolean | undefined {
    const [address, fragment] = locate(reference, this.bases.get(from) ?? NO_ADDRESS);
    if (fragment && !fragment.startsWith('/')) return this.labelled.get(`${address}#${fragment}`);
    const target = followPointer(fragment, this.labelled.get(address));
    if (typeof target === 'boolean') return target;
    if (!isRecord(target)) return undefined;
    // A pointer may lead outside the keywords, as OpenAPI's `#/components/schemas/Pet` does.
    if (!this.bases.has(target)) this.index(target, address);
    return target;
  }

  /** The target of `$dynamicRef` or `$recursiveRef`, which the outermost schema may override. */
  resolveDynamic(reference: string, from: JsonSchema): JsonSchema | boolean | undefined {
    return this.resolve(reference, this.root) ?? this.resolve(reference, from);
  }

  private index(schema: JsonSchema, outer: string): JsonSchema {
    // Draft 4 writes `id`, and up to draft 7 an anchor is written as `$id: "#name"`.
    const id = schema.$id ?? schema.id;
    const [base, fragment] = typeof id === 'string' ? locate(id, outer) : [outer, ''];
    if (!this.labelled.has(base)) this.labelled.set(base, schema);
    for (const anchor of [fragment, schema.$anchor, schema.$dynamicAnchor]) {
      if (anchor && typeof anchor === 'string') this.labelled.set(`${base}#${anchor}`, schema);
    }
    this.bases.set(schema, base);
    return mapSubschemas(schema, (subschema) => this.index(subschema, base));
  }
}

function locate(reference: string, base: string): [address: string, fragment: string] {
  const [path = '', ...fragment] = reference.split('#');
  const address = path && URL.canParse(path, base) ? new URL(path, base).href : path || base;
  return [address, fragment.join('#')];
}
