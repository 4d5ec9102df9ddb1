import type { StandardSchemaV1 } from '@standard-schema/spec';
import { Refusal } from '../core/errors';
import type { Limits } from '../core/limits';
import type { JsonSchema } from '../core/tool-info';
import { isRecord, listOf, mapSubschemas, propertiesOf, withoutKeyword } from '../json/json-schema';
import { jsonTypeOf, MAX_BRANCHES, SchemaShape, valuesOf } from '../json/schema-shape';
import { compilePattern } from './external/compile-schema';
import { jsonSchemaType } from './external/json-schema-type';
import { converterOf, pathOfIssue, validateWith } from './external/libraries';
import { Reading } from './read/reading';

/** What a tool declares of its result. */
export interface OutputType {
  /** Describes the JSON of every value that `check` gives. */
  schema: JsonSchema;
  /** Gives a result's JSON data without what is undeclared, or a promise of it. Throws a `Refusal`. */
  check: (json: unknown, limits: Limits) => unknown;
}

/** Throws if the schema is not valid. */
export function jsonSchemaOutput(given: JsonSchema): OutputType {
  const { schema, validate } = jsonSchemaType(given);
  const shape = new OutputShape(schema);
  return {
    schema: withoutMarks(schema),
    check(json, limits) {
      const declared = shape.copy(json, { prune: true });
      const reading = new Reading(limits, ['result']);
      void validate(declared, reading);
      if (reading.failures > 0) throw refusalOf(reading);
      return shape.copy(declared, { revive: true });
    },
  };
}

/**
 * The library runs first, with its refinements and defaults. Some libraries keep unknown keys, so
 * what it gives goes through `toJson` and then the same check as for a JSON Schema.
 */
export function standardOutput(
  source: StandardSchemaV1,
  toJson: (value: unknown) => unknown,
): OutputType {
  const taken = new OutputShape(describeStandard(source, 'input'));
  const given = jsonSchemaOutput(describeStandard(source, 'output'));
  return {
    schema: given.schema,
    async check(json, limits) {
      const value = taken.copy(json, { revive: true });
      const result = await validateWith(source, value);
      if (!result.issues) return given.check(toJson(result.value), limits);

      const reading = new Reading(limits, ['result']);
      for (const issue of result.issues) reading.report(() => issue.message, pathOfIssue(issue));
      throw refusalOf(reading);
    },
  };
}

const refusalOf = (reading: Reading) => new Refusal('internal_error', reading.summary());

/** Marks the place of a value that code holds as a Date or a bigint, and JSON as text. */
const LIVE = 'x-toolbind-live';

/** The schemas of the text that such values are written as. */
export const LIVE_SCHEMAS = {
  date: { type: 'string', format: 'date-time', [LIVE]: 'date' },
  bigint: { type: 'string', pattern: '^-?[0-9]+$', [LIVE]: 'bigint' },
};

/** The Date or bigint for a marked text, but only if writing it again would give the same text. */
function revive(text: string, schema: JsonSchema): unknown {
  if (schema[LIVE] === 'date' && new Date(text).toJSON() === text) return new Date(text);
  if (schema[LIVE] === 'bigint' && /^(0|-?[1-9]\d*)$/.test(text)) return BigInt(text);
  return text;
}

/** The schema as others may see it. */
const withoutMarks = (schema: JsonSchema) => withoutKeyword(schema, LIVE);

const liveSchemaOf = (type: string): JsonSchema | undefined =>
  type === 'date' || type === 'bigint' ? { ...LIVE_SCHEMAS[type] } : undefined;

/** By vendor, the options with which a library describes Dates and bigints as their JSON. */
const LIBRARY_OPTIONS: Record<string, Record<string, unknown> | undefined> = {
  zod: {
    unrepresentable: ({ zodSchema }: { zodSchema: { _zod: { def: { type: string } } } }) =>
      liveSchemaOf(zodSchema._zod.def.type) ?? 'throw',
  },
  valibot: {
    overrideSchema: ({ valibotSchema }: { valibotSchema: { type: string } }) =>
      liveSchemaOf(valibotSchema.type),
  },
};

/** The JSON of what a Standard Schema takes or gives. Throws if the library cannot say. */
function describeStandard(source: StandardSchemaV1, side: 'input' | 'output'): JsonSchema {
  const libraryOptions = LIBRARY_OPTIONS[source['~standard'].vendor];
  const { $schema, ...schema } = converterOf(source)[side]({
    target: 'draft-2020-12',
    libraryOptions,
  });
  return schema;
}

/** By object or list, whether it fits each branch that it has been tried on. */
type Verdicts = Map<unknown, Map<JsonSchema, boolean>>;

const LISTS_PROPERTIES = ['properties', 'patternProperties', 'dependentSchemas', 'then', 'else'];

interface Mode {
  /** Leaves out the properties that the schema does not declare. */
  prune?: boolean;
  /** Gives Dates and bigints where the schema marks them. */
  revive?: boolean;
}

/** Copies JSON data along a schema. It judges nothing: validation has the last word. */
class OutputShape {
  private readonly branches = new Map<unknown, readonly JsonSchema[]>();
  private readonly patterns = new Map<string, RegExp>();

  /** Throws for a schema that cannot be followed. */
  constructor(private readonly root: JsonSchema) {
    this.assertFewBranches(root);
  }

  copy(json: unknown, mode: Mode): unknown {
    const verdicts: Verdicts = new Map();
    const visit = (value: unknown, schema: unknown): unknown => {
      const branch = this.branchFor(value, schema, verdicts);
      if (typeof value === 'string') return mode.revive ? revive(value, branch) : value;
      if (Array.isArray(value)) return value.map((item, at) => visit(item, itemOf(branch, at)));
      if (!isRecord(value)) return value;
      const members = Object.entries(value).flatMap(([key, member]) => {
        const declared = this.memberOf(branch, key);
        return declared || !mode.prune ? [[key, visit(member, declared || true)] as const] : [];
      });
      return Object.fromEntries(members);
    };
    return visit(json, this.root);
  }

  /** Of a union's options, one that the value fits: the one that names most of its properties. */
  private branchFor(value: unknown, schema: unknown, verdicts: Verdicts): JsonSchema {
    const branches = this.branchesOf(schema);
    if (branches.length === 1) return branches[0]!;
    const keys = isRecord(value) ? Object.keys(value) : [];
    const named = (branch: JsonSchema) =>
      keys.filter((key) => Object.hasOwn(propertiesOf(branch), key)).length;
    const fitting = branches.filter((branch) => this.fits(value, branch, verdicts));
    return fitting.sort((a, b) => named(b) - named(a))[0] ?? branches[0] ?? {};
  }

  /** By types, constants and required properties, at every depth. */
  private fits(value: unknown, branch: JsonSchema, verdicts: Verdicts): boolean {
    if (!allowsTypeOf(value, branch)) return false;
    if (typeof value !== 'object' || value === null) {
      return valuesOf(branch)?.includes(value) ?? true;
    }
    const known = verdicts.get(value) ?? new Map<JsonSchema, boolean>();
    verdicts.set(value, known);
    if (!known.has(branch)) known.set(branch, this.membersFit(value, branch, verdicts));
    return known.get(branch)!;
  }

  private membersFit(value: object, branch: JsonSchema, verdicts: Verdicts): boolean {
    const fitsSome = (member: unknown, schema: unknown) =>
      this.branchesOf(schema).some((option) => this.fits(member, option, verdicts));
    if (Array.isArray(value)) return value.every((item, at) => fitsSome(item, itemOf(branch, at)));
    return (
      listOf(branch.required).every((key) => Object.hasOwn(value, key as string)) &&
      Object.entries(value).every(([key, member]) =>
        fitsSome(member, this.memberOf(branch, key) || true),
      )
    );
  }

  /** A property's schema, or `false` if it is undeclared. A schema that lists none takes any. */
  private memberOf(branch: JsonSchema, key: string): unknown {
    const { properties, patternProperties, additionalProperties, unevaluatedProperties } = branch;
    if (isRecord(properties) && Object.hasOwn(properties, key)) return properties[key];
    for (const [pattern, schema] of Object.entries(patternProperties ?? {})) {
      if (!this.patterns.has(pattern)) this.patterns.set(pattern, compilePattern(pattern));
      if (this.patterns.get(pattern)!.test(key)) return schema;
    }
    const listsNone = LISTS_PROPERTIES.every((keyword) => branch[keyword] === undefined);
    return (
      additionalProperties ??
      unevaluatedProperties ??
      (listsNone || listOf(branch.required).includes(key))
    );
  }

  /** Throws for a union too wide for a shape, which would say nothing and so keep every property. */
  private assertFewBranches(schema: JsonSchema): JsonSchema {
    const { $ref, allOf, anyOf, oneOf } = schema;
    const factors = [[{ $ref }], ...listOf(allOf).map((part) => [part]), anyOf, oneOf]
      .filter(Array.isArray)
      .map((options) => options.flatMap((option) => this.branchesOf(option)));
    const count = factors.reduce((product, factor) => product * factor.length, 1);
    const holdsMembers = (branch: JsonSchema) =>
      [branch.type].flat().some((type) => type === 'object' || type === 'array') ||
      'properties' in branch;
    if (count > MAX_BRANCHES && factors.flat().some(holdsMembers)) {
      throw new Error(`it has a union of over ${MAX_BRANCHES} options. Declare fewer`);
    }
    return mapSubschemas(schema, (subschema) => this.assertFewBranches(subschema));
  }

  private branchesOf(schema: unknown): readonly JsonSchema[] {
    if (!this.branches.has(schema)) {
      this.branches.set(schema, SchemaShape.of(schema as JsonSchema, this.root).branches);
    }
    return this.branches.get(schema)!;
  }
}

const itemOf = (branch: JsonSchema, index: number) =>
  listOf(branch.prefixItems)[index] ?? branch.items ?? true;

function allowsTypeOf(value: unknown, { type }: JsonSchema): boolean {
  if (type === undefined) return true;
  const allowed = [type].flat();
  return (
    allowed.includes(jsonTypeOf(value)) || (typeof value === 'number' && allowed.includes('number'))
  );
}
