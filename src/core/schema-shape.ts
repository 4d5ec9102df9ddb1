import { isRecord, type JsonSchema, resolveReference } from './json-schema';

export type JsonType = 'null' | 'boolean' | 'integer' | 'number' | 'string' | 'array' | 'object';

/**
 * What a JSON Schema may allow at one place in a value, with references and combinators seen
 * through. It errs towards allowing: it guides reading, and validation has the last word.
 */
export class SchemaShape {
  /** The types allowed here, or undefined where the schema does not say. */
  readonly types: ReadonlySet<JsonType> | undefined;
  private readonly children = new Map<string | number | undefined, SchemaShape>();

  private constructor(
    /** The alternatives, each free of `$ref`, `allOf`, `anyOf` and `oneOf`. */
    readonly branches: readonly JsonSchema[],
    private readonly root: JsonSchema,
  ) {
    const types = branches.map(typesOf);
    this.types = types.every((list) => list !== undefined) ? new Set(types.flat()) : undefined;
  }

  static of(schema: JsonSchema, root: JsonSchema = schema): SchemaShape {
    return new SchemaShape(branchesOf(schema, root, []), root);
  }

  /** Whether some branch names this property. */
  declares(key: string): boolean {
    return this.branches.some((branch) => Object.hasOwn(propertiesOf(branch), key));
  }

  /** Whether every object must have this property. */
  requires(key: string): boolean {
    return this.allowing('object').every((branch) => listOf(branch.required).includes(key));
  }

  property(key: string): SchemaShape {
    return this.child(this.declares(key) ? key : undefined, 'object', (branch) => {
      const properties = propertiesOf(branch);
      if (Object.hasOwn(properties, key)) return properties[key];
      if (!isRecord(branch.patternProperties)) return branch.additionalProperties;
      return { anyOf: [...Object.values(branch.patternProperties), branch.additionalProperties] };
    });
  }

  item(index: number): SchemaShape {
    const inTuple = this.branches.some((branch) => index < tupleOf(branch).length);
    return this.child(inTuple ? index : -1, 'array', (branch) => {
      const rest = Array.isArray(branch.items) ? branch.additionalItems : branch.items;
      return tupleOf(branch)[index] ?? rest;
    });
  }

  /** Without the branches that an object's tag, such as `kind: "card"`, rules out. */
  narrow(value: Record<string, unknown>): SchemaShape {
    if (this.branches.length < 2) return this;
    const fitting = this.allowing('object').filter((branch) =>
      Object.entries(propertiesOf(branch)).every(([key, schema]) => {
        const allowed = isRecord(schema) ? valuesOf(schema) : undefined;
        if (allowed?.length !== 1 || typeof allowed[0] !== 'string') return true;
        return typeof value[key] !== 'string' || value[key] === allowed[0];
      }),
    );
    return fitting.length > 0 ? new SchemaShape(fitting, this.root) : this;
  }

  private allowing(type: JsonType): JsonSchema[] {
    return this.branches.filter((branch) => typesOf(branch)?.includes(type) ?? true);
  }

  private child(
    key: string | number | undefined,
    parent: JsonType,
    pick: (branch: JsonSchema) => unknown,
  ): SchemaShape {
    let shape = this.children.get(key);
    if (!shape) {
      const picked = new Set(this.allowing(parent).map(pick));
      const branches = new Set([...picked].flatMap((schema) => branchesOf(schema, this.root, [])));
      shape = new SchemaShape([...branches], this.root);
      this.children.set(key, shape);
    }
    return shape;
  }
}

/** Beyond this many combinations of branches a schema is treated as saying nothing. */
const MAX_BRANCHES = 256;

function branchesOf(schema: unknown, root: JsonSchema, open: readonly unknown[]): JsonSchema[] {
  if (schema === false || open.includes(schema)) return [];
  if (!isRecord(schema)) return [{}];
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const expand = (part: unknown) => branchesOf(part, root, [...open, schema]);
  const factors = [
    ...(typeof $ref === 'string' ? [expand(resolveReference($ref, root))] : []),
    ...listOf(allOf).map(expand),
    ...[anyOf, oneOf].filter(Array.isArray).map((options) => options.flatMap(expand)),
  ];
  if (factors.length === 0) return [schema];
  if (factors.reduce((count, factor) => count * factor.length, 1) > MAX_BRANCHES) return [own];
  if (factors.length === 1 && Object.keys(own).length === 0) return factors.flat();
  return factors.reduce((all, next) => all.flatMap((a) => next.map((b) => merge(a, b))), [own]);
}

function merge(a: JsonSchema, b: JsonSchema): JsonSchema {
  const merged = { ...b, ...a };
  if (a.required && b.required) merged.required = [...listOf(a.required), ...listOf(b.required)];
  if (a.properties && b.properties) {
    const [first, second] = [propertiesOf(a), propertiesOf(b)];
    const shared = Object.keys(first).filter((key) => Object.hasOwn(second, key));
    const both = shared.map((key) => [key, { allOf: [first[key], second[key]] }] as const);
    merged.properties = { ...first, ...second, ...Object.fromEntries(both) };
  }
  return merged;
}

function typesOf(schema: JsonSchema): JsonType[] | undefined {
  if (schema.type === undefined) return valuesOf(schema)?.map(jsonTypeOf);
  const types = [schema.type].flat() as JsonType[];
  return schema.nullable === true ? [...types, 'null'] : types;
}

/** The values that `const` or `enum` allows. */
export function valuesOf(schema: JsonSchema): unknown[] | undefined {
  if ('const' in schema) return [schema.const];
  return Array.isArray(schema.enum) ? schema.enum : undefined;
}

export function jsonTypeOf(value: unknown): JsonType {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'array';
  if (typeof value === 'bigint' || Number.isInteger(value)) return 'integer';
  return typeof value as JsonType;
}

export const propertiesOf = (schema: JsonSchema): Record<string, unknown> =>
  isRecord(schema.properties) ? schema.properties : {};

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

const tupleOf = (schema: JsonSchema): unknown[] => listOf(schema.prefixItems ?? schema.items);
