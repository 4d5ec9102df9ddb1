import { types } from 'node:util';
import { ToolError } from '../core/errors';
import { partsAsText, type ToolContent } from '../core/tool-content';
import { type ClassRules, type Declared, fieldOf, isUndecorated, rulesOf } from './class-rules';
import { cutText, MORE, moreNote } from './cut';
import { type Copy, HiddenValues, Transforms } from './hidden-values';
import { bytesNote, hasOwnToString, hasUnlistedData, kindOf, lazinessOf } from './kinds';
import { hasSequelizeToJson, holdsLazyRelation, isSequelizeRow, type Members } from './orms';
import type { Verdict } from './verdicts';

/** Deeper data is written as "[…]". It would overflow the stack, here or in `JSON.stringify`. */
const DEEPEST = 500;

/** An instance with more keys takes the slower way, which stops at the limit. It may be a dictionary. */
const MOST_SIMPLE_KEYS = 100;

const MASKED_ERROR = 'It failed with an internal error.';

/**
 * `value` as JSON can hold it, by `toJSON` and class-transformer's decorators. `instanceToPlain`
 * would call methods, empty a URL and overflow on a cycle. What would lie beyond the first `room`
 * characters of the JSON may be left out. Throws for a value whose data JSON would lose, and where
 * a `toJSON` may have given a hidden value.
 *
 * `declared` gives the class of a tool's `output`, whose decorators apply too, as under `@Type`.
 * `onDoubt` gives a stand-in for a value that may be hidden, in place of the exception.
 */
export function toPlain(
  value: unknown,
  room = 10_000_000,
  declared?: Declared,
  onDoubt?: (problem: Error) => unknown,
): unknown {
  return new Walk(room, room, declared !== undefined, onDoubt).convert(value, '', { declared });
}

/**
 * The text of an object, which is its JSON unless its class says otherwise. Past `limit` characters
 * that is not whole: it has enough of each list for a cut to choose from, and notes on the rest.
 */
export function textOfObject(value: object, limit: number): string {
  // Several long lists share the limit, so more is read than will be shown.
  const walk = new Walk(limit + Math.min(8 * limit + 10_000, 2_000_000), limit);
  const isBytes = kindOf(value) === 'bytes';
  const display = isBytes || lazinessOf(value) ? undefined : walk.display(value);
  const plain = display ?? walk.convert(value, '', ANYWHERE);
  // A URL or a decimal stands without quotes, as a string does.
  const isText = typeof plain === 'string' && (isBytes || hasOwnToString(value));
  return isText ? plain : (JSON.stringify(plain) ?? '');
}

/** What the holders of a value say about it. */
interface Place {
  /** The class that `@Type` declares for it. */
  declared?: Declared | undefined;
  /** Set inside what a `toJSON` gave, which is searched for hidden values. */
  within?: { copy: Copy; hidden: HiddenValues } | undefined;
  /** It is an item of what `Promise.allSettled` gave. */
  isOutcome?: boolean;
}

const ANYWHERE: Place = {};

/** One conversion of a value into JSON data. */
class Walk {
  /** The objects that are being converted, outermost first, and the key of each. */
  readonly #open: object[] = [];
  readonly #keys: string[] = [];
  #knownTransforms: Transforms | undefined;
  #hidden: HiddenValues | undefined;

  /**
   * `room` is the characters left in all, and `share` the most for one list or text. Sizes are
   * underestimated, so nothing is left out of a value that fits. `isPruned` says that an `output`
   * will take out what it does not declare.
   */
  constructor(
    private room: number,
    private readonly share: number,
    private readonly isPruned = false,
    private readonly onDoubt?: (problem: Error) => unknown,
  ) {}

  get #transforms(): Transforms {
    return (this.#knownTransforms ??= new Transforms());
  }

  convert(value: unknown, key: string, place: Place): unknown {
    if (isLeftOut(value)) return undefined;
    const isObject = typeof value === 'object' && value !== null;
    if (place.within) {
      const { hidden } = place.within;
      const hider = hidden.hiderOf(value);
      if (hider) return this.#doubt(hider, key);
      // An object that was passed on is no copy: it still has its class.
      if (isObject && hidden.has(value)) {
        place = { declared: place.declared ?? hidden.declaredFor(value) };
      }
    }
    if (!isObject) return this.#scalar(value);
    if (this.#open.includes(value)) return this.#scalar('[Circular]');
    if (this.#open.length >= DEEPEST) return this.#scalar('[…]');
    if (this.room < 0 && !types.isDate(value)) return '[…]';
    this.#open.push(value);
    this.#keys.push(key);
    const plain = this.#object(value, key, place);
    this.#open.pop();
    this.#keys.pop();
    return plain;
  }

  /**
   * The text of `toString`, if that is all the class says about how it is shown.
   * Beside a `toJSON` or decorators it is there for debugging, and may print what those hide.
   */
  display(value: object, declared?: Declared): string | undefined {
    if (!hasOwnToString(value) || 'toJSON' in value || !isUndecorated(value, declared)) return;
    const text = (value as { toString: () => string }).toString();
    return this.#hiddenBehind(value, declared).hiderOf(text) ? undefined : text;
  }

  #scalar(value: unknown): unknown {
    if (typeof value === 'string') {
      const fitting = cutText(value, this.room < 0 ? Math.min(this.share, 2_000) : this.share);
      this.room -= fitting.length + 2;
      return fitting;
    }
    this.room -= 1;
    if (typeof value === 'bigint') return String(value);
    return typeof value === 'number' && !Number.isFinite(value) ? null : value;
  }

  #object(value: object, key: string, place: Place): unknown {
    const kind = kindOf(value);
    if (kind === 'bytes') return this.#scalar(bytesNote(value));
    if (kind === 'error') return this.#error(value as Error, place);
    if (kind === 'boxed') return this.convert(value.valueOf(), '', place);
    // A whole result keeps its parts, which the formats send. Deeper, an image would be base64.
    if (kind === 'content' && this.#open.length > 1) {
      return this.#scalar(partsAsText((value as ToolContent).parts));
    }
    if (kind === 'response') this.#refuse('a fetch Response', 'Await its json() or text().');

    const { toJSON } = value as { toJSON?: unknown };
    if (typeof toJSON === 'function') {
      if (types.isDate(value)) return this.convert(toJSON.call(value, key), '', ANYWHERE);
      if (hasSequelizeToJson(value)) return this.#row(value, value.get(), place);
      const copy = this.#transforms.copy(value, () => toJSON.call(value, key));
      if (copy.json !== value) return this.#copy(copy, place);
    }
    if (kind === 'list') return this.#list(value as Iterable<unknown>, place);
    if (kind === 'map') return this.#map(value as Map<unknown, unknown>, place);
    return this.#record(value, place);
  }

  /** Masks an exception, whose text is for the programmer. A `ToolError` was written for the model. */
  #error(error: Error & { toJSON?: () => unknown }, { declared }: Place): unknown {
    const isForModel: boolean = error instanceof ToolError;
    if (!isForModel) return this.#scalar(MASKED_ERROR);
    const json = (error.toJSON?.() ?? { name: error.name, message: error.message }) as Members;
    if (typeof json !== 'object') return this.#scalar(json);
    // Never its stack, nor an object such as the request that failed.
    const keys = Object.keys(json).filter(
      (key) => key !== 'stack' && typeof json[key] !== 'object',
    );
    return this.#members(json, keys, rulesOf(error, declared), ANYWHERE);
  }

  /** What a `toJSON` gave, searched for the values that the objects behind it hide. */
  #copy(copy: Copy, { declared }: Place): unknown {
    const { source, json } = copy;
    const place = { within: { copy, hidden: this.#hiddenBehind(source, declared) } };
    // A clone or a spread of the source has the same `toJSON`, and would be copied without end.
    const isClone = Reflect.get(Object(json), 'toJSON') === Reflect.get(source, 'toJSON');
    if (!isClone) return this.convert(json, '', place);
    return this.#members(json as Members, Object.keys(json as Members), [], place);
  }

  #hiddenBehind(source: object, declared?: Declared): HiddenValues {
    // A Sequelize row gets a search of its own: what an included row leaves out counts only in its copy.
    const hidden = isSequelizeRow(source)
      ? new HiddenValues(this.#transforms)
      : (this.#hidden ??= new HiddenValues(this.#transforms));
    hidden.add(source, declared);
    return hidden;
  }

  #list(items: Iterable<unknown>, place: Place): unknown[] {
    const plain: unknown[] = [];
    const end = Math.max(this.room - this.share, 0);
    const itemPlace = isSettled(items) ? { ...place, isOutcome: true } : place;
    this.room -= 1;
    for (const item of items) {
      if (this.room < end) {
        plain.push(moreNote(sizeOf(items) - plain.length, 'item'));
        break;
      }
      this.room -= 1;
      plain.push(this.convert(item, '', itemPlace) ?? null);
    }
    if (plain.length === 0) this.room -= 1;
    // A short list is copied to its size. V8 reserves 17 places on a push, which millions cannot afford.
    return plain.length < 8 ? plain.slice() : plain;
  }

  #map(map: Map<unknown, unknown>, place: Place): unknown {
    // Keys that are not all text stay apart as [key, value] pairs.
    for (const key of map.keys()) if (typeof key !== 'string') return this.#list(map, place);
    const keys = [...map.keys()] as string[];
    if (place.within) return this.#members(Object.fromEntries(map) as Members, keys, [], place);
    return this.#fill(keys, (plain, key) => this.#put(plain, key, map.get(key), place));
  }

  #record(value: object, place: Place): unknown {
    const laziness = lazinessOf(value);
    if (laziness) {
      // A rejection is swallowed: nobody will wait for it now, and it would end the process.
      if (types.isPromise(value)) value.catch(() => {});
      this.#refuse(...laziness);
    }
    const rules = rulesOf(value, place.declared);
    // Under a `@Type` only that class's getters are read, as in class-transformer. An `output` may
    // declare those of the instance's own class too.
    const keys = keysOf(value, this.isPruned ? rules : rules.slice(0, 1));
    if (keys.length > 0) {
      const isSimple = rules.length === 1 && !place.within && keys.length <= MOST_SIMPLE_KEYS;
      const shown = isSimple ? rules[0]!.shownAsTheyAre(keys) : undefined;
      if (shown) return this.#entity(value as Members, shown, rules[0]!);
      return this.#members(value as Members, keys, rules, place);
    }

    const display = this.display(value, place.declared);
    if (display !== undefined) return this.#scalar(display);
    if (Symbol.iterator in value) return this.#list(value as Iterable<unknown>, place);
    const hidesSomething = rules.some((one) => one.excluded.length > 0);
    this.room -= 2;
    if (hidesSomething || !hasUnlistedData(value)) return {};
    return this.#refuse(
      'an object whose data JSON cannot see',
      'Give its class a toJSON, or put @Expose on its getters.',
    );
  }

  /** An ORM's row, by its stored values. They keep the names that its `toJSON` would give them. */
  #row(row: object, values: Members, { declared }: Place): Members {
    const rules = rulesOf(row, declared);
    return this.#fill(Object.keys(values), (plain, key) => {
      const field = fieldOf(rules, key);
      if (field?.isHidden) return;
      const member = field?.transform
        ? this.#transforms.output(row, key, () => field.transform!(values[key], row))
        : values[key];
      this.#put(plain, key, member, { declared: field?.declaredIn?.(row) });
    });
  }

  /** A quicker `#members`, for an instance whose class only hides some properties. */
  #entity(value: Members, shown: string[], rules: ClassRules): Members {
    const plain: Members = {};
    this.room -= 1;
    for (const key of shown) {
      const member = value[key];
      const isShort = typeof member === 'string' && member.length <= this.share && this.room >= 0;
      if (isShort || typeof member === 'boolean' || Number.isFinite(member)) {
        plain[key] = member;
        this.room -= key.length + (isShort ? member.length + 6 : 5);
      } else {
        const isMethod = typeof member === 'function' && rules.field(key).isExposed;
        this.#put(plain, key, isMethod ? member.call(value) : member, ANYWHERE);
      }
    }
    return plain;
  }

  /** An object's members, by its classes' rules and, inside a copy, by the verdict on each. */
  #members(value: Members, keys: string[], rules: readonly ClassRules[], place: Place): Members {
    const isWhole = this.#open.length === 1;
    return this.#fill(keys, (plain, key) => {
      const field = fieldOf(rules, key);
      if (field?.isHidden) return;
      let member = value[key];
      if (typeof member === 'function' && field?.isExposed) member = member.call(value);
      if (key === 'reason' && isRejection(value, place, isWhole)) member = MASKED_ERROR;
      if ((key === 'value' || key === 'content') && isToolResult(value)) return;

      let { within } = place;
      const verdict = within && this.#verdict(within, value, key, member);
      if (verdict === 'drop') return;
      if (typeof verdict === 'object') {
        member = 'mask' in verdict ? verdict.mask : this.#doubt(verdict.doubt, key);
      } else if (field?.transform) {
        member = this.#transforms.output(value, key, () => field.transform!(member, value));
        // What a transform gives is not searched, unless it handed the value on unchanged.
        if (member !== value[key]) within = undefined;
      }
      if (verdict !== 'search') within = undefined;
      const declared = field?.declaredIn?.(value);
      const inner = declared || within ? { declared, within } : ANYWHERE;
      this.#put(plain, field?.name ?? key, member, inner);
    });
  }

  #verdict(within: Place['within'], record: Members, key: string, member: unknown): Verdict {
    const { copy, hidden } = within!;
    if (isLeftOut(member)) return 'drop';
    const verdict = hidden.ofMember(copy, record, key, member);
    // The hidden object itself needs no other evidence, whatever it is called here.
    const isObject = verdict === 'search' && typeof member === 'object' && !types.isDate(member);
    return isObject && hidden.hiderOf(member) ? 'drop' : verdict;
  }

  /** Builds an object. It goes on past the room, so that a total or a cursor behind a long list is kept. */
  #fill(keys: string[], put: (plain: Members, key: string) => void): Members {
    const plain: Members = {};
    // One long member does not use up the share. Only many members do, as in a dictionary.
    const mostForOne = Math.min(this.share / 10, 200);
    let left = this.share;
    this.room -= 1;
    for (let index = 0; index < keys.length; index++) {
      if (left < 0) return { ...plain, [MORE]: moreNote(keys.length - index, 'property') };
      const before = this.room;
      put(plain, keys[index]!);
      left -= Math.min(before - this.room, mostForOne);
    }
    return plain;
  }

  #put(plain: Members, name: string, member: unknown, place: Place): void {
    const hider = place.within?.hidden.hiderOfKey(name);
    if (hider) return void (plain[MORE] = this.#doubt(hider, MORE));
    const value = this.convert(member, name, place);
    if (value === undefined) return;
    this.room -= name.length + 4;
    if (name !== '__proto__') plain[name] = value;
    else Object.defineProperty(plain, name, { value, enumerable: true, writable: true });
  }

  /** Withholds the result over what may be a hidden value, or gives the stand-in for that. */
  #doubt(hider: string, key: string): unknown {
    const problem = new TypeError(
      `The result is withheld, because a toJSON gives${this.#path(key)} what may be the value ` +
        `of ${hider}, which is hidden or masked. Declare an "output" for the tool that leaves ` +
        'it out, or take it out of the toJSON.',
    );
    if (!this.onDoubt) throw problem;
    return this.onDoubt(problem);
  }

  #refuse(what: string, fix: string): never {
    throw new TypeError(`The tool returned ${what}${this.#path()}. ${fix}`);
  }

  #path(last = ''): string {
    const path = [...this.#keys, last].filter((key) => key !== '').join('.');
    return path && ` in "${path}"`;
  }
}

const isLeftOut = (value: unknown) =>
  value === undefined || typeof value === 'function' || typeof value === 'symbol';

function sizeOf(items: object): number {
  const { length, size } = items as { length?: number; size?: number };
  return length ?? size ?? NaN;
}

/** An object's own keys, and the getters and methods that these classes expose. */
function keysOf(value: object, rules: readonly ClassRules[]): string[] {
  const keys = Object.keys(value);
  for (const { exposed } of rules) {
    for (const key of exposed) {
      if (!keys.includes(key) && !holdsLazyRelation(value, key)) keys.push(key);
    }
  }
  return keys;
}

function isOutcome(item: unknown): boolean {
  const { status } = (item ?? {}) as Members;
  if (status !== 'fulfilled' && status !== 'rejected') return false;
  return Object.keys(item!).join() === (status === 'rejected' ? 'status,reason' : 'status,value');
}

const isSettled = (items: unknown) =>
  Array.isArray(items) && isOutcome(items[0]) && items.every(isOutcome);

/**
 * Whether `reason` is something thrown, which `Promise.allSettled` caught. Outside its list, a text
 * is taken for an application's own reason, and so is anything in a result of just that shape.
 */
function isRejection(outcome: Members, place: Place, isWhole: boolean): boolean {
  if (!isOutcome(outcome) || outcome.reason instanceof ToolError) return false;
  return place.isOutcome === true || (typeof outcome.reason === 'object' && !isWhole);
}

/** What `context.dispatch` gave. Only its `text` has been through `toModel` and middleware. */
const isToolResult = (value: Members) =>
  value.status === 'ok' && 'ran' in value && typeof value.text === 'string' && 'name' in value;
