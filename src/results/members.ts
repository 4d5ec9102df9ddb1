import { types } from 'node:util';
import {
  exposureOf,
  type Target,
  TransformationType,
  transformerStorage,
  transformOf,
} from '../core/class-transformer';

const OUT = TransformationType.CLASS_TO_PLAIN;

type Instance = Record<string, unknown>;

/** A name, a value, and the class that `@Type` declares for that value. */
export type Member = [string, unknown, Target?];

/** What class-transformer's decorators let an object show. `declared` is its holder's `@Type`. */
export function membersOf(value: object, declared?: Target): Member[] {
  if (types.isMap(value)) {
    return [...(value as Map<string, unknown>)].map(([key, item]) => [key, item, declared]);
  }
  if (types.isNativeError(value))
    return Object.entries({ name: value.name, message: value.message });
  const classes = classesOf(value, declared);
  const [target] = classes;
  if (!target) return Object.entries(value);

  const exposures = classes.map((type) => exposureOf(type, OUT));
  const { exposed, nameOf } = exposures[0]!;
  const keys = [...new Set([...Object.keys(value), ...exposed])];
  return keys
    .filter((key) => !exposures.some(({ hides }) => hides(key)))
    .map((key) => {
      const member = (value as Instance)[key];
      const own: unknown =
        typeof member === 'function' && exposed.includes(key) ? member.call(value) : member;
      const transform = transformOf(target, key, OUT);
      return [nameOf(key), transform ? transform(own, value) : own, typeOf(target, key, value)];
    });
}

/** What `toJSON` gave, under the decorators of its source: an ORM's lists every column. */
export function membersOfJson(json: object, source: object, declared?: Target): Member[] {
  return classesOf(source, declared).reduce((members, target) => {
    const { exposed, excluded, hides, nameOf } = exposureOf(target, OUT);
    const names = exposed.map(nameOf).filter((name) => !exposed.includes(name));
    return members.flatMap(([key, member, type]): Member[] => {
      const isProperty = key in source && !names.includes(key);
      if (excluded.includes(key) || (isProperty && hides(key))) return [];
      // `toJSON` may have applied the decorators itself.
      if (!isProperty || member !== (source as Instance)[key]) return [[key, member, type]];
      const transform = transformOf(target, key, OUT);
      return [
        [key, transform ? transform(member, source) : member, type ?? typeOf(target, key, source)],
      ];
    });
  }, membersOf(json));
}

/** The classes whose decorators apply to an object. A plain row has only the declared one. */
function classesOf(value: object, declared?: Target): Target[] {
  const own = (Object.getPrototypeOf(value) as object | null)?.constructor;
  const classes = typeof own === 'function' && own !== Object ? [own] : [];
  return declared && !(value instanceof declared) ? [declared, ...classes] : classes;
}

function typeOf(target: Target, property: string, object: object): Target | undefined {
  const typeFunction = transformerStorage.findTypeMetadata(target, property)?.typeFunction;
  return typeFunction?.({ newObject: {}, object, property });
}
