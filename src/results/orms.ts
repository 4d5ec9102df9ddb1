// Where ORMs keep an entity's data in another place than its property. Each is known by its
// shape, since none is a dependency, and the tests check that against the real ones.
import { isDeepStrictEqual } from 'node:util';

/** TypeORM keeps a lazy relation `user` in `__user__`, and its state in two keys beside that. */
export function lazyRelationOf(prototype: object, key: string) {
  const [, state, property] = /^__(has_|promise_)?(.+)__$/.exec(key) ?? [];
  if (property === undefined || property === 'proto' || !(property in prototype)) return undefined;
  return { property, holdsData: state === undefined };
}

export const holdsLazyRelation = (entity: object, property: string) =>
  Object.hasOwn(entity, `__${property}__`);

/** The entities in a MikroORM `Collection` or `Reference`. */
export function entitiesIn(value: object): unknown[] | undefined {
  const holder = value as { isInitialized?: unknown; getItems?: unknown; unwrap?: unknown };
  if (typeof holder.isInitialized !== 'function') return undefined;
  if (typeof holder.getItems === 'function') return holder.getItems.call(value, false) as unknown[];
  return typeof holder.unwrap === 'function' ? [holder.unwrap.call(value)] : undefined;
}

/** Sequelize and Mongoose keep an entity's values apart from their own state. */
export function storedValuesOf(entity: object): object {
  if (isSequelizeRow(entity)) return entity.dataValues;
  return '$__' in entity && '_doc' in entity ? (entity._doc as object) : entity;
}

export interface SequelizeRow {
  toJSON(): unknown;
  dataValues: Record<string, unknown>;
  get(key: string, options: { plain: true }): unknown;
}

export function isSequelizeRow(value: unknown): value is SequelizeRow {
  const { dataValues, get } = Object(value) as Partial<SequelizeRow>;
  return typeof dataValues === 'object' && typeof get === 'function';
}

/**
 * Sequelize's `toJSON` copies the included rows without asking their own `toJSON`, which is where
 * a model drops its secrets. This puts each row back in the place of its unchanged copy.
 */
export function withIncludedRows(json: object, source: object): object {
  if (!isSequelizeRow(source) || Array.isArray(json)) return json;
  const included = Object.entries(source.dataValues).filter(
    ([key, value]) =>
      isSequelizeRow(Array.isArray(value) ? value[0] : value) &&
      isDeepStrictEqual(Reflect.get(json, key), source.get(key, { plain: true })),
  );
  return included.length > 0 ? { ...json, ...Object.fromEntries(included) } : json;
}

/** The size of the `Binary` in which MongoDB's driver gives bytes. A UUID has another subtype. */
export function bsonByteLength(value: object): number | undefined {
  const binary = value as { _bsontype?: unknown; sub_type?: unknown; position?: number };
  return binary._bsontype === 'Binary' && binary.sub_type === 0 ? binary.position : undefined;
}
