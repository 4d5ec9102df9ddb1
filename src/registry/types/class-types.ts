import type { Class } from '../../../decorators/options';
import type { Field, ObjectType, ValueType } from '../../schema/model';
import { untilHinted } from '../hints';
import type { Site, Tag } from './declaration';
import { dtoFields } from './dto-fields';
import { OMIT_UNVALIDATED, type UnvalidatedPolicy } from './unvalidated';

type Cache = WeakMap<Class, Map<string, ObjectType>>;

/** One for each policy, so that what one application admits is not admitted in another. */
const caches = untilHinted(() => new WeakMap<UnvalidatedPolicy, Cache>());

function cacheOf(policy: UnvalidatedPolicy): Cache {
  if (!caches().has(policy)) caches().set(policy, new WeakMap());
  return caches().get(policy)!;
}

/** Reads DTO and `fromString` classes, each once for a set of validation groups. */
export function classTypes(
  groups: readonly string[] = [],
  unvalidated = OMIT_UNVALIDATED,
): Site['typeOfClass'] {
  // Types are cached before their fields, for recursion. A mistake takes them all out again.
  let unfinished: [Map<string, ObjectType>, string][] | undefined;

  return function typeOfClass(target, where, tag): ValueType {
    const { fromString } = target as { fromString?: (text: string) => unknown };
    if (typeof fromString === 'function' && !tag) {
      return { kind: 'fromString', name: target.name, parse: fromString.bind(target) };
    }
    const variants = cacheOf(unvalidated).get(target) ?? new Map<string, ObjectType>();
    cacheOf(unvalidated).set(target, variants);
    const variant = JSON.stringify([groups, tag]);
    const known = variants.get(variant);
    if (known) return known;

    const create = () => new (target as new () => object)();
    const type: ObjectType = { kind: 'object', name: target.name, create, fields: [] };
    variants.set(variant, type);
    const outermost = !unfinished;
    (unfinished ??= []).push([variants, variant]);
    try {
      const fields = dtoFields(
        target,
        create,
        { groups, unvalidated },
        { where, decorator: '@Field', typeOfClass },
        tag,
      );
      type.fields = tag
        ? [tagField(tag, fields), ...fields.filter((f) => f.name !== tag.property)]
        : fields;
      return type;
    } catch (error) {
      if (outermost) for (const [holder, key] of unfinished) holder.delete(key);
      throw error;
    } finally {
      if (outermost) unfinished = undefined;
    }
  };
}

function tagField({ property, value, keep }: Tag, fields: readonly Field[]): Field {
  const declared = fields.find((field) => field.name === property);
  return {
    name: property,
    key: declared?.key ?? property,
    type: { kind: 'enum', values: [value] },
    required: true,
    description: declared?.description,
    role: keep || declared ? undefined : 'tag',
  };
}
