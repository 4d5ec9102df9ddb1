import type { JsonSchema } from '../core/tool-info';
import { distinct, intersect } from './intersect';
import { isRecord, listOf, propertiesOf, resolveReference } from './json-schema';

export type JsonType = 'null' | 'boolean' | 'integer' | 'number' | 'string' | 'array' | 'object';

/** How many shapes one schema keeps. Overlapping unions can combine in very many ways. */
const MAX_KEPT_SHAPES = 10_000;

/**
 * What a JSON Schema may allow at one place in a value, with references and combinators seen
 * through. It errs towards allowing: it guides reading, and validation has the last word.
 */
export class SchemaShape {
  /** The types allowed here, or undefined where the schema does not say. */
  readonly types: ReadonlySet<JsonType> | undefined;
  /** The shapes that this one leads to, by the step that leads there. */
  private readonly next = new Map<string | number, SchemaShape>();
  private tagged: { branch: JsonSchema; tags: [string, string][] }[] | undefined;

  private constructor(
    /** The alternatives, with `$ref`, `allOf`, `anyOf` and `oneOf` merged into each. */
    readonly branches: readonly JsonSchema[],
    private readonly root: JsonSchema,
    /**
     * The root's shapes, by content. Equal places share one, so a recursive schema has a few
     * shapes that lead to each other, and not one for each path that a value has taken.
     */
    private readonly kept: Map<string, SchemaShape>,
  ) {
    const types = branches.map(typesOf);
    this.types = types.every((list) => list !== undefined) ? new Set(types.flat()) : undefined;
  }

  /** A schema that toolbind did not write must have been through `modernise`. */
  static of(schema: JsonSchema, root: JsonSchema = schema): SchemaShape {
    return new SchemaShape(branchesOf(schema, root, []), root, new Map());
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
    return this.child(this.declares(key) ? `.${key}` : 'undeclared', 'object', (branch) => {
      const properties = propertiesOf(branch);
      if (Object.hasOwn(properties, key)) return properties[key];
      if (!isRecord(branch.patternProperties)) return branch.additionalProperties;
      return { anyOf: [...Object.values(branch.patternProperties), branch.additionalProperties] };
    });
  }

  item(index: number): SchemaShape {
    const inTuple = this.branches.some((branch) => index < tupleOf(branch).length);
    const pick = (branch: JsonSchema) => tupleOf(branch)[index] ?? branch.items;
    return this.child(inTuple ? index : -1, 'array', pick);
  }

  /** Without the branches that an object's tag, such as `kind: "card"`, rules out. */
  narrow(value: Record<string, unknown>): SchemaShape {
    if (this.branches.length < 2) return this;
    this.tagged ??= this.allowing('object').map((branch) => ({
      branch,
      tags: tagsOf(branch, this.root),
    }));
    const fits = this.tagged.map(({ tags }) =>
      tags.every(([key, tag]) => typeof value[key] !== 'string' || value[key] === tag),
    );
    if (!fits.includes(true)) return this;
    const fitting = () => this.allowing('object').filter((_, index) => fits[index]);
    return this.follow(`only ${fits.join()}`, fitting);
  }

  /** The branches that allow values of this type. */
  allowing(type: JsonType): JsonSchema[] {
    return this.branches.filter((branch) => typesOf(branch)?.includes(type) ?? true);
  }

  private child(step: string | number, parent: JsonType, pick: (branch: JsonSchema) => unknown) {
    return this.follow(step, () => {
      const picked = distinct(this.allowing(parent).map(pick));
      return distinct(picked.flatMap((schema) => branchesOf(schema, this.root, [])));
    });
  }

  private follow(step: string | number, branchesThere: () => JsonSchema[]): SchemaShape {
    const known = this.next.get(step);
    if (known) return known;
    const branches = branchesThere();
    const content = JSON.stringify(branches);
    const shape = this.kept.get(content) ?? new SchemaShape(branches, this.root, this.kept);
    if (this.kept.size < MAX_KEPT_SHAPES) {
      this.kept.set(content, shape);
      this.next.set(step, shape);
    }
    return shape;
  }
}

/** The properties that may hold just one string, each with that string. */
function tagsOf(branch: JsonSchema, root: JsonSchema): [string, string][] {
  return Object.entries(propertiesOf(branch)).flatMap<[string, string]>(([key, schema]) => {
    const [only, ...others] = branchesOf(schema, root, []);
    const values = only && others.length === 0 ? valuesOf(only) : undefined;
    return values?.length === 1 && typeof values[0] === 'string' ? [[key, values[0]]] : [];
  });
}

/** Beyond this many combinations of branches a schema is treated as saying nothing. */
export const MAX_BRANCHES = 256;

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
  return factors.reduce((all, next) => all.flatMap((a) => next.map((b) => intersect(a, b))), [own]);
}

function typesOf(schema: JsonSchema): JsonType[] | undefined {
  if (schema.type === undefined) return valuesOf(schema)?.map(jsonTypeOf);
  return [schema.type].flat() as JsonType[];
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

const tupleOf = (schema: JsonSchema): unknown[] => listOf(schema.prefixItems);
