// The schemas that routes validate with. A route's own pipe runs them, so they are only described
// here. zod is never imported: the application's copy may be any version from 3 on.
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isDeepStrictEqual } from 'node:util';
import type { JsonSchema } from '../../../core/tool-info';
import { isRecord, mapSubschemas } from '../../../json/json-schema';
import { converterOf } from '../../../schema/external/libraries';
import { enumValues, mayBeTime } from '../../../schema/model';

type Callback = (value: unknown, context: object) => unknown;

/** What zod 3 keeps under `_def`. Each kind of schema has a few of these. */
interface Definition {
  typeName: string;
  description?: string;
  checks: { kind: string; value?: number | string; inclusive?: boolean; regex?: RegExp }[];
  value: unknown;
  values: object;
  shape(): Record<string, Zod3>;
  unknownKeys: string;
  options: Zod3[];
  items: Zod3[];
  getter(): Zod3;
  defaultValue: () => unknown;
  effect?: { transform?: Callback };
  minLength?: { value: number };
  maxLength?: { value: number };
  exactLength?: { value: number };
  /** What `.openapi()` of zod-to-openapi adds. */
  openapi?: { metadata?: { description?: string } };
}

type Part = 'innerType' | 'schema' | 'type' | 'in' | 'left' | 'right' | 'valueType' | 'catchall';

interface Zod3 {
  _def: Definition & Record<Part, Zod3> & { rest?: Zod3 };
}

interface Zod4 {
  _zod: {
    optin?: 'optional';
    def: { type: string; defaultValue?: unknown; transform?: Callback } & Partial<
      Record<'innerType' | 'in' | 'out', Zod4> & { shape: Record<string, Zod4> }
    >;
  };
}

const isZod3 = (value: object): value is Zod3 =>
  typeof (value as Partial<Zod3>)._def?.typeName === 'string';

const isZod4 = (value: object): value is Zod4 => '_zod' in value;

const isSchema = (value: unknown): value is StandardSchemaV1 | Zod3 =>
  Object(value) === value && ('~standard' in (value as object) || isZod3(value as object));

/** The one schema that a pipe holds, or that a class such as `createZodDto` makes has. */
export function schemaHeldBy(holder: unknown): object | undefined {
  if (Object(holder) !== holder) return undefined;
  if (isSchema(holder)) return holder;
  const held: unknown[] = [];
  for (const key in holder as object) held.push((holder as Record<string, unknown>)[key]);
  // nestjs-zod's pipe takes a DTO class as well.
  const inClasses = isRecord(holder) ? held.filter((value) => typeof value === 'function') : [];
  const schemas = new Set([...held, ...inClasses.map(schemaHeldBy)].filter(isSchema));
  return schemas.size === 1 ? [...schemas][0] : undefined;
}

/** The JSON that a client sends for a schema. Throws if its library cannot say. */
export function describeSent(schema: object): JsonSchema {
  if (!isSchema(schema)) return schema as JsonSchema;
  if (isZod3(schema)) return closed(describeZod3(schema));
  const converter = converterOf(schema);
  const target = 'draft-2020-12';
  const libraryOptions = { unrepresentable: 'any', override: overrideZod4 };
  const { $schema, ...described } = isZod4(schema)
    ? closed({ ...converter.input({ target, libraryOptions }) })
    : converter.input({ target });
  return described;
}

export function mayBeAbsent(schema: object): boolean {
  if (isZod4(schema)) return schema._zod.optin !== undefined;
  if (!isZod3(schema)) return false;
  const inner = wrappedBy(schema);
  const isOptional = /^Zod(Optional|Default|Catch|Any|Unknown|Undefined)$/;
  return isOptional.test(schema._def.typeName) || (inner !== undefined && mayBeAbsent(inner));
}

/** The first of the application's callbacks that gets a value, or its property `key`. */
export function firstCallbackOf(schema: object, key?: string): Callback | undefined {
  if (isZod3(schema)) {
    const { typeName, effect } = schema._def;
    if (key !== undefined && typeName === 'ZodObject') {
      const member = schema._def.shape()[key];
      return member && firstCallbackOf(member);
    }
    const inner = wrappedBy(schema);
    const own = key === undefined ? effect?.transform : undefined;
    return (inner && firstCallbackOf(inner, key)) ?? own;
  }
  if (!isZod4(schema)) return undefined;
  const { def } = schema._zod;
  if (key !== undefined && def.shape) return def.shape[key] && firstCallbackOf(def.shape[key]);
  const inner = [def.innerType, def.in, def.out].map((part) => part && firstCallbackOf(part, key));
  return inner.find(Boolean) ?? (key === undefined ? def.transform : undefined);
}

/**
 * Makes objects refuse the unknown keys that zod would drop in silence. The parts of an `allOf`
 * stay open, since each would refuse the keys of the other.
 */
function closed(root: JsonSchema): JsonSchema {
  const close = (schema: JsonSchema): JsonSchema => {
    if (schema.allOf && !schema.properties) return schema;
    return {
      ...mapSubschemas(schema, close),
      ...(!!schema.properties && { additionalProperties: schema.additionalProperties ?? false }),
    };
  };
  const joinsReferences = /"allOf":\[.*"\$ref"/.test(JSON.stringify(root));
  return joinsReferences ? root : close(root);
}

/** Dates and bigints are sent as text. JSON has neither, and `z.coerce` reads both. */
const AS_TEXT: Record<string, JsonSchema | undefined> = {
  date: { type: 'string', format: 'date-time' },
  bigint: { type: 'string', pattern: '^-?\\d+$' },
};

/** The `default` keyword, or nothing for a default that is made anew for each request. */
function constantDefault(make: () => unknown): JsonSchema {
  const value = make();
  const isConstant = !mayBeTime(value) && isDeepStrictEqual(value, make());
  return isConstant && value !== undefined && typeof value !== 'bigint' ? { default: value } : {};
}

function overrideZod4({ zodSchema, jsonSchema }: { zodSchema: Zod4; jsonSchema: JsonSchema }) {
  const { def } = zodSchema._zod;
  Object.assign(jsonSchema, AS_TEXT[def.type]);
  const isShowable = () => 'default' in constantDefault(() => def.defaultValue);
  if (def.type === 'catch' || ('defaultValue' in def && !isShowable())) delete jsonSchema.default;
}

// zod 3 cannot describe itself, and zod-to-json-schema loads only beside its last minor version.

const WRAPPERS: Record<string, Part | undefined> = {
  ZodOptional: 'innerType',
  ZodNullable: 'innerType',
  ZodDefault: 'innerType',
  ZodCatch: 'innerType',
  ZodReadonly: 'innerType',
  ZodEffects: 'schema',
  ZodBranded: 'type',
  ZodPipeline: 'in',
};

function wrappedBy({ _def }: Zod3): Zod3 | undefined {
  const part = WRAPPERS[_def.typeName];
  return part && _def[part];
}

type Describe = (schema: Zod3) => JsonSchema;

const KINDS: Record<string, ((def: Zod3['_def'], of: Describe) => JsonSchema) | undefined> = {
  ZodString: ({ checks }) => ({ type: 'string', ...textKeywords(checks) }),
  ZodNumber: ({ checks }) =>
    Object.assign({ type: 'number' }, ...checks.map(numberKeywords)) as JsonSchema,
  ZodBoolean: () => ({ type: 'boolean' }),
  ZodNull: () => ({ type: 'null' }),
  ZodDate: () => AS_TEXT.date!,
  ZodBigInt: () => AS_TEXT.bigint!,
  ZodLiteral: ({ value }) => (value === undefined ? NOTHING : literals([value])),
  ZodEnum: ({ values }) => literals(enumValues(values)),
  ZodNativeEnum: ({ values }) => literals(enumValues(values)),
  ZodUndefined: () => NOTHING,
  ZodNever: () => NOTHING,
  ZodNullable: ({ innerType }, of) => anyOf([of(innerType), { type: 'null' }]),
  ZodDefault: ({ innerType, defaultValue }, of) => ({
    ...of(innerType),
    ...constantDefault(defaultValue),
  }),
  ZodUnion: ({ options }, of) => anyOf(options.map(of)),
  ZodDiscriminatedUnion: ({ options }, of) => anyOf([...options.values()].map(of)),
  ZodIntersection: ({ left, right }, of) => ({ allOf: [of(left), of(right)] }),
  ZodRecord: ({ valueType }, of) => ({ type: 'object', additionalProperties: of(valueType) }),
  ZodArray: ({ type, minLength, maxLength, exactLength }, of) => ({
    type: 'array',
    items: of(type),
    ...given({
      minItems: (exactLength ?? minLength)?.value,
      maxItems: (exactLength ?? maxLength)?.value,
    }),
  }),
  ZodTuple: ({ items, rest }, of) => ({
    type: 'array',
    ...(items.length > 0 && { prefixItems: items.map(of) }),
    minItems: items.length,
    ...(rest ? { items: of(rest) } : { maxItems: items.length }),
  }),
  ZodObject(def, of) {
    const members = Object.entries(def.shape());
    const described = members.map(([key, member]) => [key, of(member)] as const);
    const required = members.filter(([, member]) => !mayBeAbsent(member)).map(([key]) => key);
    const others = of(def.catchall);
    return {
      type: 'object',
      properties: Object.fromEntries(described.filter(([, schema]) => !schema.not)),
      ...(required.length > 0 && { required }),
      ...(def.unknownKeys === 'passthrough' && { additionalProperties: {} }),
      ...(!others.not && { additionalProperties: others }),
    };
  },
};

const NOTHING = { not: {} };

/** How far `z.lazy` is followed. It may make a new schema each time, and so never repeat one. */
const DEEPEST_LAZY = 8;

/**
 * The JSON Schema of a zod 3 schema. A kind that `KINDS` lacks, such as `z.custom()`, is any value.
 */
function describeZod3(root: Zod3): JsonSchema {
  const names = new Map<Zod3, string>();
  const $defs: Record<string, JsonSchema> = {};
  let depth = 0;

  function describe(schema: Zod3): JsonSchema {
    const { _def: def } = schema;
    const inner = wrappedBy(schema);
    const own =
      def.typeName === 'ZodLazy'
        ? referTo(schema)
        : (KINDS[def.typeName]?.(def, describe) ?? (inner && describe(inner)));
    const description = def.description ?? def.openapi?.metadata?.description;
    return { ...own, ...given({ description }) };
  }

  function referTo(lazy: Zod3): JsonSchema {
    if (!names.has(lazy)) {
      if (depth >= DEEPEST_LAZY) return {};
      const name = `Value${names.size + 1}`;
      names.set(lazy, name);
      depth++;
      $defs[name] = describe(lazy._def.getter());
      depth--;
    }
    return { $ref: `#/$defs/${names.get(lazy)}` };
  }

  const schema = describe(root);
  return names.size > 0 ? { ...schema, $defs } : schema;
}

const given = (keywords: JsonSchema) =>
  Object.fromEntries(Object.entries(keywords).filter(([, value]) => value !== undefined));

function anyOf(all: JsonSchema[]): JsonSchema {
  const options = all.filter((option) => !option.not);
  return options.length > 1 ? { anyOf: options } : (options[0] ?? NOTHING);
}

function literals(values: unknown[]): JsonSchema {
  const types = new Set(values.map((value) => (value === null ? 'null' : typeof value)));
  return { ...(types.size === 1 && { type: [...types][0] }), enum: values };
}

const FORMATS: Record<string, string | undefined> = {
  email: 'email',
  url: 'uri',
  uuid: 'uuid',
  date: 'date',
};

function textKeywords(checks: Definition['checks']): JsonSchema {
  // Checks after a trim or a change of case are left out: they are not about the text that was
  // sent.
  const changed = checks.findIndex(({ kind }) => /^(trim|toLowerCase|toUpperCase)$/.test(kind));
  const keywords = checks.slice(0, changed < 0 ? undefined : changed).map((check) => {
    const { kind, value, regex } = check;
    if (kind === 'min') return { minLength: value };
    if (kind === 'max') return { maxLength: value };
    if (kind === 'length') return { minLength: value, maxLength: value };
    if (kind === 'regex')
      return regex!.flags.replace(/[gu]/g, '') ? {} : { pattern: regex!.source };
    if (kind === 'startsWith' && /^[\w-]+$/.test(String(value))) return { pattern: `^${value}` };
    if (kind === 'datetime') return 'local' in check && check.local ? {} : AS_TEXT.date;
    return given({ format: FORMATS[kind] });
  });
  return Object.assign({}, ...keywords) as JsonSchema;
}

function numberKeywords({ kind, value, inclusive }: Definition['checks'][number]): JsonSchema {
  if (kind === 'int') return { type: 'integer' };
  if (!Number.isFinite(value)) return {};
  if (kind === 'min') return { [inclusive ? 'minimum' : 'exclusiveMinimum']: value };
  if (kind === 'max') return { [inclusive ? 'maximum' : 'exclusiveMaximum']: value };
  return kind === 'multipleOf' ? { multipleOf: value } : {};
}
