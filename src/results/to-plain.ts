import { types } from 'node:util';
import { ToolError } from '../core/errors';
import { partsAsText, type ToolContent } from '../core/tool-content';
import { type ClassRules, type Declared, fieldOf, rulesOf } from './class-rules';
import { displayOf } from './display';
import { bytesNote, hasUnlistedData, isError, kindOf, lazinessOf } from './kinds';
import { Originals } from './originals';
import { holdsLazyRelation, withIncludedRows } from './orms';

/** Deeper data would overflow the stack, here or in `JSON.stringify`. */
const DEEPEST = 500;

const MASKED_REASON = 'It failed with an internal error.';

type Members = Record<string, unknown>;

/** What the holders of a value say about it. */
interface Place {
  /** The class that `@Type` declares for it. */
  declared?: Declared | undefined;
  /** What it may be a copy of, for each `toJSON` that it came out of. */
  copyOf: readonly Originals[];
}

const ANYWHERE: Place = { copyOf: [] };

/**
 * `value` as JSON can hold it, by `toJSON` and class-transformer's decorators. `instanceToPlain`
 * would call methods, empty a URL and overflow on a cycle. What would lie beyond the first `room`
 * characters of the JSON may be left out. Throws for a value whose data JSON would lose.
 * `declared` gives a class whose decorators apply too, as under `@Type`.
 */
export function toPlain(value: unknown, room = 10_000_000, declared?: Declared): unknown {
  return new Walk(room).convert(value, '', { declared, copyOf: [] });
}

class Walk {
  /** The objects that are being converted, outermost first, and the key of each. */
  readonly #open: object[] = [];
  readonly #keys: string[] = [];

  /** `room` is the characters left. Sizes are underestimated, so a text that fits is never cut. */
  constructor(private room: number) {}

  convert(value: unknown, key: string, place: Place): unknown {
    if (value === undefined || typeof value === 'function' || typeof value === 'symbol') {
      return undefined;
    }
    this.room -= key.length + 1;
    if (typeof value !== 'object' || value === null) return this.#scalar(value);
    if (this.#open.includes(value)) return '[Circular]';
    if (this.#open.length >= DEEPEST || this.room < 0) return '[…]';
    this.#open.push(value);
    this.#keys.push(key);
    const plain = this.#object(value, key, withoutItself(place, value));
    this.#open.pop();
    this.#keys.pop();
    return plain;
  }

  #scalar(value: unknown): unknown {
    if (typeof value === 'string') {
      const fitting = value.length > this.room ? value.slice(0, Math.max(this.room, 0) + 1) : value;
      this.room -= fitting.length;
      return fitting;
    }
    if (typeof value === 'bigint') return String(value);
    return typeof value === 'number' && !Number.isFinite(value) ? null : value;
  }

  #object(value: object, key: string, place: Place): unknown {
    const kind = kindOf(value);
    if (kind === 'bytes') return this.#scalar(bytesNote(value));
    if (kind === 'error') return this.#error(value as Error, place);
    if (kind === 'boxed') return this.#scalar(value.valueOf());
    // A whole result keeps its parts, which the formats send. Deeper, an image would be base64.
    if (kind === 'content' && this.#open.length > 1) {
      return this.#scalar(partsAsText((value as ToolContent).parts));
    }
    if (kind === 'response') this.#refuse('a fetch Response', 'Await its json() or text().');

    const { toJSON } = value as { toJSON?: unknown };
    const json: unknown = typeof toJSON === 'function' ? toJSON.call(value, key) : value;
    if (json !== value) return this.#copy(json, value, place);

    if (kind === 'list') return this.#list(value as Iterable<unknown>, place);
    if (kind === 'map') return this.#map(value as Map<unknown, unknown>, place);
    return this.#record(value, place);
  }

  /** What `source.toJSON` gave, under the decorators of its source: an ORM's lists every column. */
  #copy(json: unknown, source: object, { declared, copyOf }: Place): unknown {
    if (typeof json !== 'object' || json === null) return this.#scalar(json);
    const place = { copyOf: [Originals.of(source, declared), ...copyOf] };
    const copy = withIncludedRows(json, source);
    // A clone or a spread of the source has the same `toJSON`, and would be copied without end.
    const isClone = Reflect.get(copy, 'toJSON') === Reflect.get(source, 'toJSON');
    if (isClone) return this.#record(copy, place);
    this.room += 1; // The source has been counted, and this stands in its place.
    return this.convert(copy, '', place);
  }

  /** Never its stack, nor the request and its headers that an HTTP client's `toJSON` lists. */
  #error(error: Error & { toJSON?: () => unknown }, place: Place): unknown {
    const json = error.toJSON?.() ?? { name: error.name, message: error.message };
    if (typeof json !== 'object') return this.#scalar(json);
    const keys = Object.keys(json).filter(
      (key) => key !== 'stack' && typeof (json as Members)[key] !== 'object',
    );
    return this.#members(json, place, rulesOf(error, place.declared), keys);
  }

  #list(items: Iterable<unknown>, place: Place): unknown[] {
    const plain: unknown[] = [];
    for (const item of items) {
      if (this.room < 0) break;
      const converted = this.convert(item, '', place);
      if (converted === undefined) this.room -= 1;
      plain.push(converted ?? null);
    }
    return plain;
  }

  #map(map: Map<unknown, unknown>, place: Place): unknown {
    // Keys that are not all text stay apart as [key, value] pairs.
    for (const key of map.keys()) if (typeof key !== 'string') return this.#list(map, place);
    const plain: Members = {};
    for (const [key, item] of map) {
      if (this.room < 0) break;
      this.#put(plain, key as string, item, place.declared, place.copyOf);
    }
    return plain;
  }

  #record(value: object, place: Place): unknown {
    const laziness = lazinessOf(value);
    if (laziness) {
      // Nobody will wait for it now, and its rejection would end the process.
      if (types.isPromise(value)) value.catch(() => {});
      this.#refuse(...laziness);
    }
    const rules = rulesOf(value, place.declared);
    const keys = keysOf(value, rules);
    if (keys.length > 0) return this.#members(value, place, rules, keys);

    const display = displayOf(value, place.declared);
    if (display !== undefined) return this.#scalar(display);
    if (Symbol.iterator in value) return this.#list(value as Iterable<unknown>, place);
    const hidesSomething = rules.some((one) => one.excluded.length > 0);
    if (hidesSomething || !hasUnlistedData(value)) return {};
    return this.#refuse(
      'an object whose data JSON cannot see',
      'Give its class a toJSON, or put @Expose on its getters.',
    );
  }

  #members(value: object, place: Place, rules: readonly ClassRules[], keys: string[]): Members {
    const plain: Members = {};
    for (const key of keys) {
      if (this.room < 0) break;
      const field = fieldOf(rules, key);
      if (field?.isHidden) continue;
      let member = (value as Members)[key];
      if (typeof member === 'function' && field?.isExposed) member = member.call(value);
      if (field?.transform) member = field.transform(member, value);
      if (key === 'reason' && isRejection(value, member)) member = MASKED_REASON;
      this.#put(plain, field?.name ?? key, member, field?.declaredIn?.(value), place.copyOf);
    }
    return plain;
  }

  #put(
    plain: Members,
    name: string,
    member: unknown,
    declared: Declared | undefined,
    holderIsCopyOf: readonly Originals[],
  ): void {
    let place = declared ? { declared, copyOf: [] } : ANYWHERE;
    if (holderIsCopyOf.length > 0) {
      const fields = holderIsCopyOf.map((originals) => originals.field(name));
      if (fields.some((field) => field.hides(member))) return;
      for (const { transform } of fields) member = transform(member);
      place = { declared, copyOf: fields.map((field) => field.originals) };
    }
    const value = this.convert(member, name, place);
    if (value === undefined) return;
    if (name !== '__proto__') plain[name] = value;
    else Object.defineProperty(plain, name, { value, enumerable: true, writable: true });
  }

  #refuse(what: string, fix: string): never {
    const path = this.#keys.filter((key) => key !== '').join('.');
    throw new TypeError(`The tool returned ${what}${path && ` in "${path}"`}. ${fix}`);
  }
}

/**
 * If `toJSON` passed `value` on uncopied, only its own decorators apply, and not its neighbours'.
 */
function withoutItself(place: Place, value: object): Place {
  if (place.copyOf.length === 0) return place;
  const declared =
    place.declared ?? place.copyOf.map((one) => one.declaredFor(value)).find(Boolean);
  return { declared, copyOf: place.copyOf.filter((originals) => !originals.includes(value)) };
}

/** An object's own keys, and the getters and methods that its class exposes. */
function keysOf(value: object, rules: readonly ClassRules[]): string[] {
  const keys = Object.keys(value);
  for (const key of rules[0]?.exposed ?? []) {
    if (!keys.includes(key) && !holdsLazyRelation(value, key)) keys.push(key);
  }
  return keys;
}

/** An exception that `Promise.allSettled` caught. The model reads only what was written for it. */
const isRejection = (outcome: object, reason: unknown) =>
  (outcome as Members).status === 'rejected' && isError(reason) && !(reason instanceof ToolError);
