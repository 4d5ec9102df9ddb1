import { types } from 'node:util';
import { type ClassRules, type Declared, fieldOf, rulesOf } from './class-rules';
import { entitiesIn } from './orms';

/** What the originals' decorators mean for one property of a copy. */
export interface CopiedField {
  isHidden: boolean;
  /** Applies `@Transform`, unless `toJSON` has changed the value, perhaps by doing just that. */
  transform: ((copied: unknown) => unknown) | undefined;
  /** What the property's value was copied from. */
  originals: Originals;
}

/**
 * The objects that one place in the output of a `toJSON` was copied from. An ORM's `toJSON` gives
 * plain copies of an entity and of all its relations, and the decorators must still apply to them.
 * The items of a list count as one place, since `toJSON` may have sorted or filtered them.
 */
export class Originals {
  /** Each object, with the rules that apply to it. */
  #objects: Map<object, readonly ClassRules[]> | undefined;
  readonly #declared = new Map<object, Declared>();
  readonly #fields = new Map<string, CopiedField>();

  /** `find` is called only if there is a copy to write: it runs the originals' getters. */
  constructor(private readonly find: () => [value: unknown, declared?: Declared][]) {}

  /** Whether `value` is no copy at all. */
  includes(value: object): boolean {
    return this.#found().has(value);
  }

  /** The `@Type` of the property in which an original was found. */
  declaredFor(original: object): Declared | undefined {
    return this.includes(original) ? this.#declared.get(original) : undefined;
  }

  field(key: string): CopiedField {
    let field = this.#fields.get(key);
    if (!field) this.#fields.set(key, (field = this.#lookUp(key)));
    return field;
  }

  #found(): Map<object, readonly ClassRules[]> {
    if (this.#objects) return this.#objects;
    const objects = (this.#objects = new Map<object, readonly ClassRules[]>());
    const add = (value: unknown, declared?: Declared) => {
      if (typeof value !== 'object' || value === null || objects.has(value)) return;
      const items = Array.isArray(value) || types.isSet(value) ? value : entitiesIn(value);
      const isHolder = items !== undefined || types.isMap(value);
      objects.set(value, isHolder ? [] : rulesOf(value, declared));
      if (declared) this.#declared.set(value, declared);
      for (const item of items ?? []) add(item, declared);
    };
    for (const [value, declared] of this.find()) add(value, declared);
    return objects;
  }

  #lookUp(key: string): CopiedField {
    const objects = [...this.#found()];
    const holders = objects.filter(([object]) => key in object || types.isMap(object));
    const hasTransform = holders.some(([, rules]) => fieldOf(rules, key)?.transform);
    return {
      isHidden: objects.some(([object, rules]) => rules.some((one) => hides(one, object, key))),
      transform: hasTransform ? transformOfCopies(holders, key) : undefined,
      originals: new Originals(() =>
        holders.map(([holder, rules]) =>
          types.isMap(holder)
            ? [holder.get(key), this.#declared.get(holder)]
            : [Reflect.get(holder, key), fieldOf(rules, key)?.declaredIn?.(holder)],
        ),
      ),
    };
  }
}

/** A key that `toJSON` made up is shown, also by a class that hides all it does not expose. */
function hides(rules: ClassRules, original: object, key: string): boolean {
  if (rules.excluded.includes(key)) return true;
  return key in original && rules.field(key).isHidden && !rules.isNewName(key);
}

function transformOfCopies(holders: [object, readonly ClassRules[]][], key: string) {
  /** By the JSON of a value, how each holder of that value transforms it, last holder first. */
  const transforms = new Map<unknown, (() => unknown)[]>();
  for (const [holder, rules] of holders.toReversed()) {
    const value: unknown = Reflect.get(holder, key);
    const transform = fieldOf(rules, key)?.transform ?? ((same) => same);
    const json = comparable(value);
    if (!transforms.has(json)) transforms.set(json, []);
    transforms.get(json)!.push(() => transform(value, holder));
  }
  return (copied: unknown) => {
    const candidates = transforms.get(comparable(copied));
    if (!candidates) return copied;
    return (candidates.length > 1 ? candidates.pop()! : candidates[0]!)();
  };
}

/** Equal for a value and its copy. What has no JSON, such as a cycle, equals only itself. */
function comparable(value: unknown): unknown {
  try {
    return JSON.stringify(value);
  } catch {
    return value;
  }
}
