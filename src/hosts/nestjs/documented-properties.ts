// What Swagger, GraphQL and Nest's mapped types say of a DTO's properties.
import type { Class } from '../../../decorators/options';
import { type FieldRecord, membersOf, records } from '../../../decorators/records';
import type { JsonSchema } from '../../core/tool-info';
import { isRecord } from '../../json/json-schema';
import { allMetadata, type Metadata, metadataOf } from '../../metadata/class-validator';
import { hints } from '../../registry/hints';
import { documentFields, type PropertyDocs } from '../../registry/types/declaration';
import { builtInName } from '../../registry/types/named-type';
import { lineageOf } from '../../runtime/classes';
import { enumValues, type Literal, type ValueType } from '../../schema/model';

// Where @nestjs/swagger, which need not be installed, and its CLI plugin keep what they know.
const OPTIONS = 'swagger/apiModelProperties';
const KEYS = 'swagger/apiModelPropertiesArray';
const PLUGIN = '_OPENAPI_METADATA_FACTORY';

interface ApiProperty extends JsonSchema {
  description?: string;
  /** A class, a JSON Schema type, a list of one, or a function that gives any of these. */
  type?: unknown;
  isArray?: boolean;
  items?: ApiProperty;
  enum?: object | (() => object);
  /** On an inline object, a list of its required properties. */
  required?: boolean | string[];
  nullable?: boolean;
  readOnly?: boolean;
  writeOnly?: boolean;
  /**
   * A decorator shows it in responses. The plugin does not count, since it documents every
   * property.
   */
  isPublished?: boolean;
}

/** Lets the decorators of Swagger and GraphQL describe a DTO's properties to the model. */
export function useApiProperties(): void {
  documentFields(graphqlFields);
  documentFields(apiProperties);
}

function apiProperties(dto: Class): Map<string, PropertyDocs> {
  const options = new Map<string, ApiProperty>();
  for (const type of lineageOf(dto)) {
    for (const [key, stated] of [...fromPlugin(type), ...fromDecorators(type)]) {
      options.set(key, { ...options.get(key), ...stated });
    }
  }
  return new Map([...options].map(([key, stated]) => [key, docsOf(stated)]));
}

function fromPlugin(type: Class): [string, ApiProperty][] {
  const emitted = type as unknown as Record<typeof PLUGIN, () => Record<string, ApiProperty>>;
  return Object.hasOwn(type, PLUGIN) ? Object.entries(emitted[PLUGIN]()) : [];
}

function fromDecorators({ prototype }: Class): [string, ApiProperty][] {
  // Each is recorded as ":name".
  const keys = ((Reflect.getMetadata(KEYS, prototype) ?? []) as string[]).map((k) => k.slice(1));
  return keys.flatMap((key) => {
    const stated = Reflect.getOwnMetadata(OPTIONS, prototype, key) as ApiProperty | undefined;
    return stated ? [[key, { ...stated, isPublished: !stated.writeOnly }]] : [];
  });
}

function docsOf(options: ApiProperty): PropertyDocs {
  const { description, required, nullable, readOnly, items, example, examples } = options;
  const named = namedBy(options);
  const item = Array.isArray(named) ? (named[0] as unknown) : named;
  return {
    description: description || undefined,
    // This stands in for `design:type`, which a property from Swagger 11's PartialType lacks.
    designType: Array.isArray(named) ? Array : typeof named === 'function' ? named : undefined,
    itemType: (typeOfClass) => documentedType(item, typeOfClass),
    optional: required === false,
    nullable,
    readOnly,
    isPublished: options.isPublished,
    keywords: {
      ...options,
      ...items,
      enum: valuesOf(options) ?? (items && valuesOf(items)),
      examples: example === undefined ? examplesOf(examples) : [example],
    },
  };
}

/** The type in the notation of `documentedType`. Swagger has several ways to mark a list. */
function namedBy(options: ApiProperty): unknown {
  const { type, isArray, items = {} } = options;
  // As in Swagger, the name tells `type: () => Dto` from a class.
  const isLazy = typeof type === 'function' && (type.name === 'type' || !type.prototype);
  const stated = isLazy ? (type as () => unknown)() : type;
  const values = valuesOf(options);
  if (stated === 'array' || stated === Array) return [values ? new Set(values) : namedBy(items)];
  if (values) return isArray || Array.isArray(stated) ? [new Set(values)] : new Set(values);
  return isArray && !Array.isArray(stated) ? [stated] : stated;
}

function valuesOf({ enum: stated }: ApiProperty): unknown[] | undefined {
  const entity = typeof stated === 'function' ? (stated as () => object)() : stated;
  const values = entity ? enumValues(entity).filter((value) => value !== null) : [];
  return values.length > 0 ? values : undefined;
}

/** A list of values, or OpenAPI's examples by name. */
function examplesOf(examples: unknown): unknown[] {
  if (!isRecord(examples)) return Array.isArray(examples) ? examples : [];
  return Object.values(examples).map((one) => (isRecord(one) && 'value' in one ? one.value : one));
}

interface GraphqlField {
  name: string;
  description?: string;
  /** Gives the innermost type, and only then sets `options.arrayDepth`. */
  typeFn?: () => unknown;
  options: { nullable?: boolean | string; defaultValue?: unknown; arrayDepth?: number };
}

/** The globals in which @nestjs/graphql, which need not be installed, keeps its metadata. */
interface Storages {
  GqlLazyMetadataStorageHost?: {
    load(types: Class[], options: { skipFieldLazyMetadata: boolean }): void;
  };
  GqlTypeMetadataStorage?: {
    getEnumsMetadata(): { ref: object }[];
    metadataByTargetCollection: { get(type: Class): { fields: { getAll(): GraphqlField[] } } };
  };
}

const SCALARS: Record<string, string | undefined> = {
  Int: 'integer',
  Float: 'number',
  ID: 'string',
  String: 'string',
  Boolean: 'boolean',
  DateTime: 'date',
};

/** What GraphQL's `@Field` says of a class's properties. */
function graphqlFields(dto: Class): Map<string, PropertyDocs> {
  const { GqlLazyMetadataStorageHost: lazy, GqlTypeMetadataStorage: storage } =
    globalThis as Storages;
  if (!lazy || !storage) return new Map();
  try {
    // `@Field` records nothing until it is asked to, as GraphQL's own mapped types do here.
    lazy.load([dto], { skipFieldLazyMetadata: true });
  } catch {
    // A field without a type is for GraphQL to report, in a process that builds its schema.
  }
  const enums = storage.getEnumsMetadata().map(({ ref }) => ref);
  const fields = lineageOf(dto).flatMap((type) =>
    storage.metadataByTargetCollection.get(type).fields.getAll(),
  );
  return new Map(fields.map((field) => [field.name, fieldDocs(field, enums)]));
}

function fieldDocs({ description, typeFn, options }: GraphqlField, enums: unknown[]): PropertyDocs {
  const type = typeFn?.();
  const values = enums.includes(type) ? enumValues(type as object) : undefined;
  const scalar = SCALARS[(type as { name?: string } | undefined)?.name ?? ''];
  let item: unknown = values ? new Set(values) : typeof type === 'function' ? type : scalar;
  const { nullable, defaultValue, arrayDepth = 0 } = options;
  for (let depth = 1; depth < arrayDepth; depth++) item = [item];
  return {
    description,
    designType: arrayDepth > 0 ? Array : undefined,
    itemType: (typeOfClass) => documentedType(item, typeOfClass),
    // `nullable` counts only as optional, since GraphQL has this one word for `?` and `| null`.
    optional: nullable === true || nullable === 'itemsAndList',
    // `defaultValue` becomes an example, since only GraphQL's executor fills it in.
    keywords: { type: scalar, enum: values, examples: defaultValue == null ? [] : [defaultValue] },
  };
}

/** By the name of a JSON Schema type or, in lower case, of a constructor. */
const TYPES = new Map<string, ValueType>([
  ['string', { kind: 'string' }],
  ['number', { kind: 'number' }],
  ['integer', { kind: 'integer' }],
  ['boolean', { kind: 'boolean' }],
  ['date', { kind: 'date' }],
  ['bigint', { kind: 'bigint' }],
]);

/**
 * The type that documentation names: a class, the name of a JSON Schema type, a `Set` of the
 * allowed values, or a list of one of these. Undefined for any other, which says too little.
 */
function documentedType(
  named: unknown,
  typeOfClass: (type: Class) => ValueType,
): ValueType | undefined {
  if (named instanceof Set) return { kind: 'enum', values: [...(named as Set<Literal>)] };
  if (Array.isArray(named)) {
    const items = documentedType(named[0], typeOfClass);
    return items && { kind: 'array', items };
  }
  // Only the word means a record. The compiler emits the constructor `Object` for any union too.
  if (named === 'object') return { kind: 'record', items: { kind: 'any' } };
  const name = typeof named === 'string' ? named : builtInName(named);
  if (name !== undefined) return TYPES.get(name.toLowerCase());
  return typeof named === 'function' ? typeOfClass(named) : undefined;
}

/**
 * Gives the classes from `PartialType` and its kin the `@Field`s of their source. They copy only
 * its validators and keep no link to it, but a copied validator shares its parts with the original.
 */
export function restoreMappedFields(): void {
  const originals = new Map<string, Metadata[]>();
  const copies: Metadata[] = [];
  for (const entry of allMetadata()) {
    if (isCopy(entry)) copies.push(entry);
    else if (originals.has(entry.propertyName)) originals.get(entry.propertyName)!.push(entry);
    else originals.set(entry.propertyName, [entry]);
  }
  for (const copy of copies) {
    const [original, rival] = originals.get(copy.propertyName)?.filter(isOriginalOf(copy)) ?? [];
    if (original && !rival) restore(copy.propertyName, classOf(original), classOf(copy));
  }
}

/** An original is an instance of a class of class-validator's. A copy is a plain object. */
const isCopy = (entry: Metadata) => Object.getPrototypeOf(Object.getPrototypeOf(entry)) === null;

const classOf = ({ target }: Metadata) => target as Class;

const isOriginalOf = (copy: Metadata) => (entry: Metadata) =>
  (Object.keys(copy) as (keyof Metadata)[]).every(
    (part) => part === 'target' || copy[part] === entry[part],
  );

function restore(key: string, source: Class, mapped: Class): void {
  const field = lineageOf(source)
    .map(({ prototype }) => records.fields.get(prototype)?.get(key))
    .findLast(Boolean);
  const fields = membersOf(records.fields, mapped.prototype);
  if (!field || fields.has(key)) return;
  const isPartial = conditionsOn(mapped, key) > conditionsOn(source, key);
  fields.set(key, isPartial ? leftOut(field) : field);
  hints.revision++;
}

const conditionsOn = (type: Class, key: string) =>
  (metadataOf(lineageOf(type), []).get(key) ?? []).filter(
    (entry) => entry.type === 'conditionalValidation',
  ).length;

/** A field of a partial update. It has no default, since what is left out must stay as it is. */
const leftOut = (field: FieldRecord) => ({ ...field, optional: true, default: undefined });
