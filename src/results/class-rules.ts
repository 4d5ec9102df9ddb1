import {
  exposureOf,
  type Target,
  type Transform,
  TransformationType,
  transformOf,
  typeDecoratorOf,
} from '../metadata/class-transformer';
import { isPlainObject } from './kinds';
import { isLazyRelation, lazyRelationOf } from './orms';

const OUT = TransformationType.CLASS_TO_PLAIN;

/** Bounds the cache, since an instance that is used as a dictionary may have any number of keys. */
const MOST_FIELDS_KEPT = 1000;

/** Keys that rule out the quick way: `__proto__`, and the marks of a rejection and of a tool's result. */
const SPECIAL_KEYS = ['__proto__', 'reason', 'ran'];

/** The class that a property's `@Type` declares for its value, or for each of its items. */
export type Declared = (value: object) => Target | undefined;

/** What the decorators say of one property of a result. */
export interface PropertyRules {
  /** Its name in JSON. */
  name: string;
  /** Under `@Exclude`, in a group, or left out by a class that shows only what it exposes. */
  isHidden: boolean;
  isExposed: boolean;
  transform: Transform | undefined;
  declaredIn: ((holder: object) => Declared) | undefined;
}

/** class-transformer's decorators on one class, looked up once, when its first instance is written. */
export class ClassRules {
  /** The properties under `@Expose`, which may be getters or methods. */
  readonly exposed: readonly string[];
  /** The properties that an `@Exclude` names. */
  readonly excluded: readonly string[];
  /** The decorated properties that `Object.keys` may not list, and that can be read without a query. */
  readonly getters: readonly string[];
  readonly #exposure: ReturnType<typeof exposureOf>;
  readonly #fields = new Map<string, PropertyRules>();
  #last: { keys: string[]; shown: string[] | undefined } | undefined;

  constructor(private readonly target: Target) {
    this.#exposure = exposureOf(target, OUT);
    this.exposed = [...new Set(this.#exposure.exposed)];
    this.excluded = this.#exposure.excluded;
    const prototype = target.prototype as object;
    this.getters = [...this.exposed, ...this.excluded].filter(
      (key) => !isLazyRelation(prototype, key),
    );
  }

  field(key: string): PropertyRules {
    const known = this.#fields.get(key);
    if (known) return known;
    const field = this.#lookUp(key);
    if (this.#fields.size < MOST_FIELDS_KEPT) this.#fields.set(key, field);
    return field;
  }

  /**
   * Of these keys, those that are shown, if each goes out under its own name and as it is. Most
   * instances of a class have the keys of the one before, so the answer for those is kept.
   */
  shownAsTheyAre(keys: string[]): string[] | undefined {
    const last = this.#last;
    if (last?.keys.length === keys.length && keys.every((key, at) => key === last.keys[at])) {
      return last.shown;
    }
    const shown = keys.filter((key) => !this.field(key).isHidden);
    const isAsItIs = (key: string) => {
      const { name, transform, declaredIn } = this.field(key);
      return name === key && !transform && !declaredIn && !SPECIAL_KEYS.includes(key);
    };
    this.#last = { keys, shown: shown.every(isAsItIs) ? shown : undefined };
    return this.#last.shown;
  }

  #lookUp(key: string): PropertyRules {
    const lazy = lazyRelationOf(this.target.prototype as object, key);
    const property = lazy?.property ?? key;
    return {
      name: this.#exposure.nameOf(property),
      isHidden: this.#exposure.hides(property) || lazy?.holdsData === false,
      isExposed: this.exposed.includes(property),
      transform: transformOf(this.target, property, OUT),
      declaredIn: declarationOf(this.target, property),
    };
  }
}

function declarationOf(target: Target, property: string): PropertyRules['declaredIn'] {
  const metadata = typeDecoratorOf(target, property);
  if (!metadata) return undefined;
  const { property: tag = '', subTypes = [] } = metadata.options?.discriminator ?? {};
  return (object) => (value) =>
    subTypes.find(({ name }) => name === Reflect.get(value, tag))?.value ??
    metadata.typeFunction?.({ newObject: {}, object, property }) ??
    (metadata.reflectedType as Target | undefined);
}

const NO_RULES: readonly ClassRules[] = [];
const rulesByClass = new WeakMap<Target, readonly ClassRules[]>();

function rulesOfClass(type: unknown): readonly ClassRules[] {
  if (typeof type !== 'function' || type === Object || !type.prototype) return NO_RULES;
  let rules = rulesByClass.get(type);
  if (!rules) rulesByClass.set(type, (rules = [new ClassRules(type)]));
  return rules;
}

/** The rules of an object's declared class and of its own. A plain row has only the first. */
export function rulesOf(value: object, declared?: Declared): readonly ClassRules[] {
  const own = isPlainObject(value)
    ? NO_RULES
    : rulesOfClass((Object.getPrototypeOf(value) as object).constructor);
  const type = declared?.(value);
  if (typeof type !== 'function' || value instanceof type) return own;
  return [...rulesOfClass(type), ...own];
}

/** One property under several classes: any of them can hide it. */
export function fieldOf(rules: readonly ClassRules[], key: string): PropertyRules | undefined {
  if (rules.length <= 1) return rules[0]?.field(key);
  return rules
    .map((one) => one.field(key))
    .reduce((first, next) => ({
      name: first.name,
      isHidden: first.isHidden || next.isHidden,
      isExposed: first.isExposed || next.isExposed,
      transform: first.transform ?? next.transform,
      declaredIn: first.declaredIn ?? next.declaredIn,
    }));
}

/** Whether no decorator says how an object is to be written. */
export function isUndecorated(value: object, declared?: Declared): boolean {
  return rulesOf(value, declared).every((rules) => {
    const fields = Object.keys(value).map((key) => rules.field(key));
    const isDecorated = fields.some((field) => field.isHidden || field.transform);
    return !isDecorated && rules.exposed.length + rules.excluded.length === 0;
  });
}
