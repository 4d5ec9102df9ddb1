import type { Class } from '../../../decorators/options';
import { lineageOf } from '../../core/lineage';
import type { PropertyDocs } from '../../registry/types/documentation';
import { enumValues } from '../../schema/model';
import { documentedType } from './documented-type';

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
export function graphqlFields(dto: Class): Map<string, PropertyDocs> {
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
  return new Map(fields.map((field) => [field.name, docsOf(field, enums)]));
}

function docsOf({ description, typeFn, options }: GraphqlField, enums: unknown[]): PropertyDocs {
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
    // GraphQL has this one word for `?` and `| null`, so it does not show that null is a value.
    optional: nullable === true || nullable === 'itemsAndList',
    // Only GraphQL's executor fills in `defaultValue`, so to a tool it is no default.
    keywords: { type: scalar, enum: values, examples: defaultValue == null ? [] : [defaultValue] },
  };
}
