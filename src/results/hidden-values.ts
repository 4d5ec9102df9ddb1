// What a `toJSON` gives has no classes, and so no decorators. This module knows the values that
// the objects behind it hide or mask, and says what becomes of one that turns up in it:
//
// - An object is known by identity, and a long text, date or number by value, under any name and
//   inside other texts. Any other value is known only under its own name.
// - A value that some class shows anyway, or that a transform gave, is not hidden.
// - It is dropped or masked where it certainly is the hidden one: as the object itself, as a long
//   text under its own name, or in a copy of its holder. Anywhere else, the result is withheld.
import { watchTransforms } from '../metadata/class-transformer';
import { type Declared, fieldOf, rulesOf } from './class-rules';
import { isPlainObject, kindOf } from './kinds';
import {
  columnOf,
  entitiesIn,
  hasSequelizeToJson,
  isSequelizeRow,
  type Members,
  storedValuesOf,
} from './orms';
import {
  entryOf,
  type Holder,
  isObject,
  isSame,
  labelOf,
  longTextOf,
  type Property,
  SameName,
  SHORTEST_TEXT,
  tokenOf,
  type Verdict,
  verdictOf,
} from './verdicts';

/** One call of a `toJSON`. */
export interface Copy {
  source: object;
  json: unknown;
  /** By property name, what the transforms gave that this call ran itself. */
  transformed: Map<string, Set<unknown>>;
}

/** Code other than a `toJSON` that has written JSON of the objects. It may have skipped their getters. */
export interface Writer {
  /** Whether a property's transform says how it is to be shown. */
  isMask(holder: object, key: string): boolean;
}

/** A value, and what the way to it says about it. */
interface Found {
  value: unknown;
  declared?: Declared | undefined;
  /** The property that hides or masks it. */
  hider?: Property | undefined;
  /** The way to it passes such a property. */
  isBehind?: boolean;
  /** It is in a Sequelize row. */
  isIncluded?: boolean;
}

/** Runs each object's transforms at most once for a result, whoever asks. */
export class Transforms {
  readonly #outputs = new Map<object, Map<string, unknown>>();

  output(holder: object, key: string, run: () => unknown): unknown {
    if (!this.#outputs.get(holder)?.has(key)) this.#note(holder, key, run());
    return this.#outputs.get(holder)!.get(key);
  }

  /** Calls a `toJSON`, which may run transforms through `instanceToPlain`. */
  copy(source: object, toJSON: () => unknown): Copy {
    const runs: [holder: object, key: string][] = [];
    const json = watchTransforms(toJSON, (holder, key, output) => {
      this.#note(holder, key, output);
      runs.push([holder, key]);
    });
    const transformed: Copy['transformed'] = new Map();
    for (const [holder, key] of runs) {
      const name = fieldOf(rulesOf(holder), key)?.name ?? key;
      const output = tokenOf(this.#outputs.get(holder)!.get(key));
      entryOf(transformed, name, () => new Set()).add(output);
    }
    return { source, json, transformed };
  }

  #note(holder: object, key: string, output: unknown): void {
    entryOf(this.#outputs, holder, () => new Map()).set(key, output);
  }
}

/** The objects behind the `toJSON` methods of one result. Each is read once, however many lead to it. */
export class HiddenValues {
  /** Each object, and whether a way to it passes no hidden property. */
  readonly #reached = new Map<object, boolean>();
  readonly #declared = new Map<object, Declared>();
  readonly #holders = new Map<object, Holder>();
  /** By name, the properties that have not been put in `#named` yet. */
  readonly #unsorted = new Map<string, Property[]>();
  /** By each name that some class hides or masks, the properties of that name. */
  readonly #named = new Map<string, SameName>();

  /** The hidden objects, long texts and members of hidden data, with the properties that hide them. */
  readonly #hiders = new Map<unknown, Property[]>();
  /** By the start of a hidden text, the lengths that such texts have. */
  readonly #lengths = new Map<string, Set<number>>();
  /** The long texts that are shown anyway: by a class, or by plain data under this one name. */
  readonly #shown = new Map<string, string | true>();

  constructor(
    private readonly transforms: Transforms,
    private readonly writer?: Writer,
  ) {}

  /** Whether none of the objects hides or masks anything. */
  get isEmpty(): boolean {
    return this.#named.size === 0;
  }

  /** Whether `value` is one of the objects that were read, and so no copy. */
  has(value: object): boolean {
    return this.#reached.has(value);
  }

  /** The `@Type` of the property in which an object was found. */
  declaredFor(value: object): Declared | undefined {
    return this.#declared.get(value);
  }

  /** The verdict on the member `name` of `record`, which is `copy.json` or an object inside it. */
  ofMember(copy: Copy, record: Members, name: string, value: unknown): Verdict {
    const source = record === copy.json ? this.#holders.get(copy.source) : undefined;
    const own = source?.properties.get(name);
    if (own ? own.isHidden : source && hidesByName(source, name)) return 'drop';
    if (own && !own.mask && own.value === value) return isObject(value) ? 'search' : 'keep';

    const transformed = copy.transformed.get(name);
    if (transformed && !isObject(value) && transformed.has(tokenOf(value))) return 'keep';
    if (own?.mask && (value === own.value || !transformed)) {
      // Another value in its place may come from a relation that was spread over it.
      const spread =
        value === own.value ? undefined : this.#sameName(name)!.ofCopy(record, value, true);
      return spread ?? verdictOf(own, value) ?? this.#ofEdited(own);
    }
    const named = transformed && isObject(value) ? undefined : this.#sameName(name);
    if (!named) return 'search';
    const verdict = named.ofValue(record, value) ?? this.#ofPartOfData(record, name, value);
    const edited = !verdict && !source && !transformed && named.editedIn(record);
    return verdict ?? (edited ? this.#ofEdited(edited) : 'search');
  }

  /** The name of the property that hides this object, or a text that this text contains. */
  hiderOf(value: unknown): string | undefined {
    if (isObject(value)) return this.#hiderOfWhole(value);
    const text = longTextOf(value);
    if (text === undefined || this.#lengths.size === 0 || this.#isShown(text)) return undefined;
    for (let at = 0; at + SHORTEST_TEXT <= text.length; at++) {
      for (const length of this.#lengths.get(text.slice(at, at + SHORTEST_TEXT)) ?? []) {
        const hider = this.#hiderOfWhole(text.slice(at, at + length));
        // Asking has run the masks, and the text may be what one of them gives.
        if (hider) return this.#isShown(text) ? undefined : hider;
      }
    }
    return undefined;
  }

  /** As `hiderOf`, for a key. The name of a property is no secret, whatever else it spells. */
  hiderOfKey(key: string): string | undefined {
    return this.#unsorted.has(key) ? undefined : this.#hiderOfWhole(key);
  }

  #hiderOfWhole(value: object | string): string | undefined {
    const hiders = this.#hiders.get(value);
    if (!hiders) return undefined;
    const isShown = () => (isObject(value) ? this.#reached.get(value) : this.#isShown(value));
    if (!isShown()) this.#readMasks(hiders);
    return isShown() ? undefined : labelOf(hiders[0]!);
  }

  /** Runs these properties' masks, and notes what they give as shown. That may be a part of the value. */
  #readMasks(hiders: Property[]): void {
    for (const { mask } of hiders) if (mask) this.add(mask());
  }

  /** Whether a text is shown anyway. Plain data under the hidden name may be an ORM's old value, so is not. */
  #isShown(text: string): boolean {
    const name = this.#shown.get(text);
    if (typeof name !== 'string') return name === true;
    return !this.#hiders.get(text)?.some(({ key }) => key === name);
  }

  /** The verdict on what may be a member of hidden plain data. A mask may let just that member through. */
  #ofPartOfData(record: Members, name: string, value: unknown): Verdict | undefined {
    const hiders = isObject(value) ? undefined : this.#hiders.get(pairOf(name, value));
    if (!hiders) return undefined;
    this.#readMasks(hiders);
    return this.#sameName(name)!.ofValue(record, value) ?? { doubt: labelOf(hiders[0]!) };
  }

  /** The verdict on a value that `toJSON` has changed: a doubt, unless its mask hides nothing. */
  #ofEdited(property: Property): Verdict {
    const isUnchanged = property.mask && isSame(property.mask(), property.value);
    return isUnchanged ? 'search' : { doubt: labelOf(property) };
  }

  /** The properties of a name, if some class hides or masks it. They are sorted only when asked for. */
  #sameName(name: string): SameName | undefined {
    const named = this.#named.get(name);
    for (const property of named ? (this.#unsorted.get(name)?.splice(0) ?? []) : [])
      named!.add(property);
    return named;
  }

  /** Reads `root` and all that it leads to. It does not recurse, since relations can form any chain. */
  add(root: unknown, declared?: Declared): void {
    // What is shown is read first, so that little has to be read again.
    const [open, behind]: [Found[], Found[]] = [[], []];
    const visit = (found: Found, plainName?: string) => {
      const { value, hider, isBehind } = found;
      const text = longTextOf(value);
      if (isObject(value)) (isBehind ? behind : open).push(found);
      else if (text !== undefined && hider) this.#hide(text, hider);
      else if (text !== undefined && !isBehind) this.#show(text, plainName);
    };
    visit({ value: root, declared });
    for (let found; (found = open.pop() ?? behind.pop());) this.#readObject(found, visit);
  }

  #readObject(found: Found, visit: (found: Found, plainName?: string) => void): void {
    const { declared, hider, isBehind = false } = found;
    const object = found.value as object;
    if (hider) this.#hide(object, hider);
    const wasOpen = this.#reached.get(object);
    if (wasOpen || (wasOpen === false && isBehind)) return;
    this.#reached.set(object, !isBehind);
    if (declared) this.#declared.set(object, declared);

    const items = itemsOf(object);
    for (const value of items ?? []) visit({ ...found, value });
    if (items) return;

    // An entity behind a hidden relation has rules of its own. Plain data is hidden as a whole.
    if (hider && isPlainObject(object)) {
      for (const [name, value] of Object.entries<unknown>(object as Members)) {
        visit({ value, hider, isBehind });
        if (isObject(value) || value == null) continue;
        entryOf(this.#named, name, () => new SameName());
        entryOf(this.#hiders, pairOf(name, value), () => []).push(hider);
      }
      return;
    }
    const holder = entryOf(this.#holders, object, () => this.#hold(object, found));
    for (const property of new Set(holder.properties.values())) {
      const { key, value, isHidden } = property;
      const field = fieldOf(holder.rules, key);
      const hides = isHidden || this.#hasMask(object, key, field);
      const next = {
        value,
        declared: field?.declaredIn?.(object),
        hider: hides ? property : undefined,
        isBehind: isBehind || hides,
        isIncluded: isSequelizeRow(object),
      };
      visit(next, holder.rules.length === 0 ? key : undefined);
    }
  }

  #hasMask(object: object, key: string, field: ReturnType<typeof fieldOf>): boolean {
    return field?.transform !== undefined && (this.writer?.isMask(object, key) ?? true);
  }

  #hide(value: object | string, hider: Property): void {
    const hiders = entryOf(this.#hiders, value, () => []);
    // Many rows may hide one value, and only a mask or another name says more than the first did.
    if (hider.mask || hiders.at(-1)?.key !== hider.key) hiders.push(hider);
    if (typeof value !== 'string') return;
    entryOf(this.#lengths, value.slice(0, SHORTEST_TEXT), () => new Set()).add(value.length);
  }

  #show(text: string, plainName: string | undefined): void {
    const before = this.#shown.get(text) ?? plainName;
    this.#shown.set(text, plainName !== undefined && before === plainName ? plainName : true);
  }

  /** Reads an object's properties, and files each under its names. */
  #hold(object: object, { declared, isIncluded }: Found): Holder {
    const rules = rulesOf(object, declared);
    const holder: Holder = { object, rules, properties: new Map() };
    const values = storedValuesOf(object);
    const keys = new Set([...Object.keys(values), ...rules.flatMap((one) => one.getters)]);
    const rowJson = isIncluded ? ownJsonOf(object) : undefined;

    for (const key of keys) {
      const value = readSafely(key in values ? values : object, key);
      if (value === undefined || typeof value === 'function') continue;
      const field = fieldOf(rules, key);
      const column = columnOf(object, key);
      const names = [...new Set([column?.serializedName ?? key, field?.name ?? key, key])];
      const isHidden = Boolean(field?.isHidden || column?.hidden);
      const property: Property = { holder, key, names, value, isHidden };
      if (this.writer && !Object.hasOwn(values, key)) property.mayBeAbsent = true;
      if (!isHidden && this.#hasMask(object, key, field)) {
        property.mask = () =>
          this.transforms.output(object, key, () => field!.transform!(value, object));
      } else if (rowJson && !isSequelizeRow([value].flat()[0]) && !isSame(rowJson[key], value)) {
        property.mask = () => rowJson[key];
      }
      for (const name of names) {
        // `@Expose({ name })` may give a shown property the name of a hidden one.
        if (!isHidden || !holder.properties.has(name)) holder.properties.set(name, property);
        entryOf(this.#unsorted, name, () => []).push(property);
        if (isHidden || property.mask) entryOf(this.#named, name, () => new SameName());
      }
    }
    return holder;
  }
}

/** Whether a class hides a property that holds nothing here, such as a getter. */
function hidesByName({ object, rules }: Holder, name: string): boolean {
  return rules.some(
    (one) => one.excluded.includes(name) || (name in object && one.field(name).isHidden),
  );
}

/** What an included row's own `toJSON` makes of its columns. Sequelize copies it without asking. */
function ownJsonOf(row: object): Members | undefined {
  if (!isSequelizeRow(row) || hasSequelizeToJson(row)) return undefined;
  return Object((row as { toJSON(): unknown }).toJSON()) as Members;
}

function itemsOf(value: object): Iterable<unknown> | undefined {
  const kind = kindOf(value);
  if (kind === 'map') return (value as Map<unknown, unknown>).values();
  if (kind === 'list') return ArrayBuffer.isView(value) ? [] : (value as Iterable<unknown>);
  return kind === 'record' || kind === 'error' ? entitiesIn(value) : [];
}

/** Gives nothing for a getter that throws. It has no value to hide, and `toJSON` may be there just to avoid it. */
function readSafely(object: object, key: string): unknown {
  try {
    return Reflect.get(object, key);
  } catch {
    return undefined;
  }
}

/** Stands for a member of hidden data among the hidden texts, none of which starts so. */
const pairOf = (name: string, value: unknown) => `\0${name}\0${String(tokenOf(value))}`;
