// Judges one member of a copy by the properties that have its name.
import { types } from 'node:util';
import type { ClassRules } from './class-rules';
import { isPlainObject } from './kinds';
import type { Members } from './orms';

/**
 * What becomes of a value. `search`: nothing is known of it, so its parts are looked at. `keep`: it
 * is known to be shown. `doubt`: it may be the hidden property named, and the result is withheld.
 */
export type Verdict = 'search' | 'keep' | 'drop' | { mask: unknown } | { doubt: string };

/** One property of an object behind a `toJSON`. */
export interface Property {
  holder: Holder;
  key: string;
  /** The names under which a copy may have it. */
  names: string[];
  value: unknown;
  isHidden: boolean;
  /** A whole copy of its holder need not have it. */
  mayBeAbsent?: true;
  /** Gives what is shown in place of the value. */
  mask?: () => unknown;
}

/** An object behind a `toJSON`, with its properties by each of their names. */
export interface Holder {
  object: object;
  rules: readonly ClassRules[];
  properties: Map<string, Property>;
}

/** The properties of one name whose holders have the same other names. */
interface Shape {
  /** Those of the holders' shown texts, numbers and booleans. */
  names: string[];
  /** How many such values a whole copy has, hidden ones included. */
  width: number;
  all: Group;
  /** By the holder's values under `names`. */
  byValues: Map<string, Group>;
  /** One that is hidden or masked. */
  guarded?: Property;
}

/**
 * All properties of one name. Two classes may disagree about it, as when one shows its `status` and
 * the other hides it. So an object is judged by the holders of which it is a whole copy: it has all
 * their shown values or, failing that, all their names. Anything less certain is a doubt.
 */
export class SameName {
  readonly #shapes = new Map<string, Shape>();
  readonly #all = new Group();
  #label = '';

  add(property: Property): void {
    const all = [...new Set(property.holder.properties.values())].filter(
      (one) => one === property || !one.mayBeAbsent,
    );
    const scalars = all.filter(({ value }) => !isObject(value));
    const shown = scalars.filter((one) => one !== property && !one.isHidden && !one.mask);
    // A holder that shows no such value is known by what it hides.
    const telling = shown.length > 0 ? shown : all;
    const [names, width] = [telling.map((one) => one.names[0]!), scalars.length];
    const create = () => ({ names, width, all: new Group(), byValues: new Map() });
    const shape = entryOf(this.#shapes, JSON.stringify([width, names]), create);
    const same = entryOf(
      shape.byValues,
      printOf(telling.map((one) => one.value)),
      () => new Group(),
    );
    for (const group of [this.#all, shape.all, same]) group.add(property);
    if (!property.isHidden && !property.mask) return;
    this.#label ||= labelOf(property);
    if (shown.length > 0 || all.length > 1) shape.guarded ??= property;
  }

  /** What the holders say of which `record` is a copy. Undefined if none of them has this value. */
  ofCopy(record: Members, value: unknown, onlyUnchanged = false): Verdict | undefined {
    const whole = this.#shapesOf(record);
    const unchanged = whole.flatMap(({ names, width, byValues }) => {
      const all = byValues.get(printOf(names.map((name) => record[name])));
      return all ? [{ width, all }] : [];
    });
    const holders = unchanged.length > 0 || onlyUnchanged ? unchanged : whole;
    const widest = holders.find(({ all }) => all.verdictsOn(value).length > 0);
    const rivals = holders.filter(({ width }) => width === widest?.width);
    return widest && this.#agreed(rivals.flatMap(({ all }) => all.verdictsOn(value)));
  }

  /** What the properties say of a value in `record`. Undefined if none of them has it. */
  ofValue(record: Members, value: unknown): Verdict | undefined {
    const certain = this.ofCopy(record, value);
    if (certain) return certain;
    // A copy of an entity cannot be compared with it, so only the object around it can tell.
    const verdicts = value === null || isEntity(value) ? [] : this.#all.verdictsOn(value, false);
    if (verdicts.length === 0) return undefined;
    if (verdicts.includes('keep') || verdicts.includes('search')) return 'search';
    return longTextOf(value) === undefined ? { doubt: this.#label } : this.#agreed(verdicts);
  }

  /** The hidden or masked property that `record` has in another form, if it copies its holder. */
  editedIn(record: Members): Property | undefined {
    const whole = this.#shapesOf(record);
    return whole.find(({ width, guarded }) => guarded && width === whole[0]!.width)?.guarded;
  }

  /** The shapes whose names `record` has, widest first. */
  #shapesOf(record: Members): Shape[] {
    const whole = [...this.#shapes.values()].filter(({ names }) => names.every((n) => n in record));
    return whole.sort((a, b) => b.width - a.width);
  }

  #agreed([first, ...rest]: Verdict[]): Verdict {
    return rest.every((other) => agree(first!, other)) ? first! : { doubt: this.#label };
  }
}

/** Properties that a value may be a copy of. Their masks run only once it is asked about one. */
class Group {
  readonly #unsorted: Property[] = [];
  /** By a value, the different things that the properties with that value say of it. */
  readonly #verdicts = new Map<unknown, Verdict[]>();

  add(property: Property): void {
    this.#unsorted.push(property);
  }

  verdictsOn(value: unknown, withEntities = true): Verdict[] {
    for (const property of this.#unsorted.splice(0)) {
      for (const form of property.mask ? [property.value, property.mask()] : [property.value]) {
        const verdict = verdictOf(property, form)!;
        const known = entryOf(this.#verdicts, tokenOf(form), () => []);
        // Two masks that differ are a doubt already, and a third adds nothing.
        const isNew = typeof verdict === 'string' || known.length < 4;
        if (isNew && !known.some((other) => agree(verdict, other))) known.push(verdict);
      }
    }
    const equal = this.#verdicts.get(tokenOf(value));
    return equal ?? (withEntities && isObject(value) ? this.#verdicts.get(ENTITY) : []) ?? [];
  }
}

function agree(a: Verdict, b: Verdict): boolean {
  if (typeof a === 'string' || typeof b === 'string') return a === b;
  return 'mask' in a && 'mask' in b && isSameExactly(a.mask, b.mask);
}

/** What a property says of a value in its place. Undefined if that is not its value, masked or not. */
export function verdictOf(property: Property, value: unknown): Verdict | undefined {
  const { isHidden, mask } = property;
  const shown = isObject(value) ? 'search' : 'keep';
  if (!mask) return isHidden ? 'drop' : shown;
  if (isSameExactly(value, mask())) return isObject(value) ? { mask: mask() } : shown;
  const isCopy = isSame(value, property.value) || (isObject(value) && isEntity(property.value));
  if (!isCopy) return undefined;
  return mask() === undefined ? 'drop' : { mask: mask() };
}

/** How an error names a property, such as `User.passwordHash`. */
export const labelOf = ({ holder, key }: Property) =>
  isPlainObject(holder.object) ? key : `${holder.object.constructor?.name}.${key}`;

/** A shorter text is known only under its own name, since it is too likely to turn up by chance. */
export const SHORTEST_TEXT = 8;

/** The token of an instance, and of data that holds one or is too large to compare. */
const ENTITY = Symbol('entity');
const MOST_VALUES_COMPARED = 10_000;

/** A key that is equal for a value and its copy, also where the copy has a number or a date as text. */
export function tokenOf(value: unknown): string | typeof ENTITY {
  if (types.isDate(value)) return String(value.toJSON());
  if (!isObject(value)) return String(value);
  let room = MOST_VALUES_COMPARED;
  const isData = (part: unknown, depth: number): boolean =>
    room-- > 0 &&
    (!isObject(part) ||
      (depth < 32 &&
        (Array.isArray(part) || isPlainObject(part)) &&
        !('toJSON' in part) &&
        Object.values(part).every((child) => isData(child, depth + 1))));
  if (!isData(value, 0)) return ENTITY;
  return JSON.stringify(value, (_, part: unknown) => (typeof part === 'bigint' ? `${part}` : part));
}

const isEntity = (value: unknown) => tokenOf(value) === ENTITY;
export const isSame = (a: unknown, b: unknown) => a === b || tokenOf(a) === tokenOf(b);
const isSameExactly = (a: unknown, b: unknown) => a === b || (isSame(a, b) && !isEntity(a));
/** One key for several values, in which objects do not count. */
const printOf = (values: unknown[]) =>
  JSON.stringify(values.map((value) => (isObject(value) ? null : tokenOf(value))));

/** A date counts as a text here, since that is how it is written. */
export const isObject = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !types.isDate(value);

/** A text, a date or the digits of a whole number, if that is long enough to tell. */
export function longTextOf(value: unknown): string | undefined {
  const isText = typeof value === 'string' || typeof value === 'bigint';
  const text = isText || Number.isInteger(value) || types.isDate(value) ? tokenOf(value) : '';
  return (text as string).length >= SHORTEST_TEXT ? (text as string) : undefined;
}

export function entryOf<Key, Value>(
  map: Map<Key, Value>,
  key: Key,
  create: () => NoInfer<Value>,
): Value {
  if (!map.has(key)) map.set(key, create());
  return map.get(key)!;
}
