// Where ORMs keep an entity's data in another place than its property. Each is known by its
// shape, since none is a dependency, and the tests check that against the real ones.
import { lineageOf } from '../runtime/classes';

export type Members = Record<string, unknown>;

/** An entity's values, without the state that Sequelize and Mongoose keep beside them. */
export function storedValuesOf(entity: object): Members {
  if (isSequelizeRow(entity)) return entity.get();
  return ('$__' in entity && '_doc' in entity ? entity._doc : entity) as Members;
}

// Sequelize

interface SequelizeRow {
  dataValues: Members;
  get(): Members;
  toJSON(): unknown;
}

export function isSequelizeRow(value: unknown): value is SequelizeRow {
  const { dataValues, get } = Object(value) as Partial<SequelizeRow>;
  return typeof dataValues === 'object' && typeof get === 'function';
}

/**
 * Whether a row has Sequelize's own `toJSON`. That copies the included rows without asking their
 * `toJSON`, which is where a model drops its secrets. `get()` has the same values, uncopied.
 */
export function hasSequelizeToJson(row: object): row is SequelizeRow {
  if (!isSequelizeRow(row)) return false;
  return row.toJSON === lineageOf(row).find((link) => Object.hasOwn(link, 'toJSON'))?.toJSON;
}

// TypeORM

/** TypeORM keeps a lazy relation `user` in `__user__`, and its state in two keys beside that. */
export function lazyRelationOf(prototype: object, key: string) {
  const [, state, property] = /^__(has_|promise_)?(.+)__$/.exec(key) ?? [];
  if (property === undefined || property === 'proto' || !(property in prototype)) return undefined;
  return { property, holdsData: state === undefined };
}

export const holdsLazyRelation = (entity: object, property: string) =>
  Object.hasOwn(entity, `__${property}__`);

/** Whether to read this property would start a query. */
export function isLazyRelation(prototype: object, property: string): boolean {
  type Relation = { target: { prototype?: object }; propertyName: string; isLazy: boolean };
  const scope = globalThis as { typeormMetadataArgsStorage?: { relations: Relation[] } };
  return (scope.typeormMetadataArgsStorage?.relations ?? []).some(
    ({ target, propertyName, isLazy }) =>
      isLazy && propertyName === property && lineageOf(prototype).includes(target.prototype!),
  );
}

// MikroORM

/** The entities in a `Collection` or a `Reference`. */
export function entitiesIn(value: object): unknown[] | undefined {
  const holder = value as { isInitialized?: unknown; getItems?: unknown; unwrap?: unknown };
  if (typeof holder.isInitialized !== 'function') return undefined;
  if (typeof holder.getItems === 'function') return holder.getItems.call(value, false) as unknown[];
  return typeof holder.unwrap === 'function' ? [holder.unwrap.call(value)] : undefined;
}

interface Column {
  hidden?: boolean;
  serializedName?: string;
}

/** How MikroORM's own `toJSON` treats a property. */
export function columnOf(entity: object, key: string): Column | undefined {
  return (entity as { __meta?: { properties?: Record<string, Column> } }).__meta?.properties?.[key];
}

// MongoDB

/** The size of the `Binary` in which the driver gives bytes. A UUID has another subtype. */
export function bsonByteLength(value: object): number | undefined {
  const binary = value as { _bsontype?: unknown; sub_type?: unknown; position?: number };
  return binary._bsontype === 'Binary' && binary.sub_type === 0 ? binary.position : undefined;
}
