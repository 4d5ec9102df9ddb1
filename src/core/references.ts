import { followPointer, isRecord, type JsonSchema, mapSubschemas } from './json-schema';

/** The address of a schema that names none, for relative ones to start from. */
const NO_ADDRESS = 'schema://local/';

/** Finds what the references in one schema document point to. Nothing is ever fetched. */
export class References {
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
