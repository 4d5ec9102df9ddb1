import type { Class } from '../../../decorators/options';
import { isRecord, type JsonSchema } from '../../core/json-schema';
import { lineageOf } from '../../core/lineage';
import { documentFields, type PropertyDocs } from '../../registry/types/documentation';
import { enumValues } from '../../schema/model';
import { documentedType } from './documented-type';
import { graphqlFields } from './graphql-fields';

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
    return stated ? [[key, stated]] : [];
  });
}

function docsOf(options: ApiProperty): PropertyDocs {
  const { description, required, nullable, readOnly, items, example, examples } = options;
  const named = namedBy(options);
  const item = Array.isArray(named) ? (named[0] as unknown) : named;
  return {
    description: description || undefined,
    // Swagger 11's PartialType gives every documented property an @IsOptional, and no `design:type`.
    designType: Array.isArray(named) ? Array : typeof named === 'function' ? named : undefined,
    itemType: (typeOfClass) => documentedType(item, typeOfClass),
    optional: required === false,
    nullable,
    readOnly,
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
