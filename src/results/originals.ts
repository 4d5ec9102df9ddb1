import { isDeepStrictEqual, types } from 'node:util';
import { jsonText } from '../json/json-schema';
import { type ClassRules, type Declared, fieldOf, rulesOf } from './class-rules';
import { kindOf } from './kinds';
import { entitiesIn, isSequelizeRow, type SequelizeRow, storedValuesOf } from './orms';

/** What the originals mean for one property of a copy. */
interface CopiedField {
  hides: (copied: unknown) => boolean;
  /** Applies `@Transform`, unless `toJSON` has changed the value, perhaps by doing just that. */
  transform: (copied: unknown) => unknown;
  /** What the property's value was copied from. */
  originals: Originals;
}

type Holder = [object: object, rules: readonly ClassRules[]];

/**
 * The objects that one place in the output of a `toJSON` was copied from. An ORM's `toJSON` gives
 * plain copies of an entity and of all its relations, and the decorators must still apply to them.
 * The items of a list count as one place, since `toJSON` may have sorted or filtered them.
 */
export class Originals {
  /** Each object, with the rules that apply to it. */
  #objects: Map<object, readonly ClassRules[]> | undefined;
  #relatives: Originals | undefined;
  readonly #declared = new Map<object, Declared>();
  readonly #fields = new Map<string, CopiedField>();

  private constructor(
    /** Called only if there is a copy to write: it runs the originals' getters. */
    private readonly find: () => Found[],
    private readonly skipped: SkippedToJson,
    /** The originals of the place that holds this one. */
    private readonly outer?: Originals,
  ) {}

  /** For what `source.toJSON` gave. */
  static of(source: object, declared?: Declared): Originals {
    return new Originals(() => [[source, declared]], new SkippedToJson(source));
  }

  /** Whether `value` is no copy at all. */
  includes(value: object): boolean {
    return this.#candidates().#found().has(value);
  }

  /** The `@Type` of the property in which an original was found. */
  declaredFor(original: object): Declared | undefined {
    return this.includes(original) ? this.#candidates().#declared.get(original) : undefined;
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
      const items = itemsIn(value);
      const isHolder = items !== undefined || types.isMap(value);
      objects.set(value, isHolder ? [] : rulesOf(value, declared));
      if (declared) this.#declared.set(value, declared);
      for (const item of items ?? []) add(item, declared);
    };
    for (const [value, declared] of this.find()) add(value, declared);
    return objects;
  }

  /** What `toJSON` may have moved here, by renaming, wrapping or spreading a relation. */
  #nearby(): Originals {
    if (this.#found().size === 0 && this.outer) return this.outer.#nearby();
    const find = () =>
      relativesOf([...this.#found().keys()].map((object) => [object, this.#declared.get(object)]));
    return (this.#relatives ??= new Originals(find, this.skipped));
  }

  /** A place that `toJSON` made up has no originals of its own. */
  #candidates(): Originals {
    return this.#found().size > 0 ? this : this.#nearby();
  }

  #holdersOf(key: string): Holder[] {
    return [...this.#found()].filter(([object]) => key in object || types.isMap(object));
  }

  #hiddenBy([object, rules]: Holder, key: string): boolean {
    return rules.some((one) => hides(one, object, key)) || this.skipped.drops(object, key);
  }

  #lookUp(key: string): CopiedField {
    const isHidden = [...this.#found()].some((holder) => this.#hiddenBy(holder, key));
    const holders = this.#holdersOf(key);
    if (isHidden || holders.length > 0) return this.#copiedFrom(holders, key, this, () => isHidden);

    // No original has this key. It is a relative's hidden property only if it has its value too.
    const nearby = this.#nearby();
    const relatives = nearby.#holdersOf(key);
    const hiders = relatives.filter((holder) => this.#hiddenBy(holder, key));
    const hidden = new Set(hiders.map(([object]) => likenessOf(Reflect.get(object, key))));
    const isHiddenValue = (copied: unknown) => hidden.size > 0 && hidden.has(likenessOf(copied));
    return this.#copiedFrom(relatives, key, nearby, isHiddenValue);
  }

  #copiedFrom(
    holders: Holder[],
    key: string,
    among: Originals,
    hides: CopiedField['hides'],
  ): CopiedField {
    const hasTransform = holders.some(([, rules]) => fieldOf(rules, key)?.transform);
    const transform = hasTransform ? transformOfCopies(holders, key) : (same: unknown) => same;
    const edit = this.skipped.editOf(
      holders.map(([object]) => object),
      key,
    );
    const values = () =>
      holders.map(([holder, rules]): Found =>
        types.isMap(holder)
          ? [holder.get(key), among.#declared.get(holder)]
          : [Reflect.get(holder, key), fieldOf(rules, key)?.declaredIn?.(holder)],
      );
    return {
      hides,
      transform: (copied) => transform(edit(copied)),
      originals: new Originals(values, this.skipped, this),
    };
  }
}

/**
 * A key by which to match a value with its copy. All objects match, since `toJSON` may edit them.
 */
function likenessOf(value: unknown): unknown {
  const json = comparable(value);
  const isScalar = typeof json === 'string' ? !/^[[{]/.test(json) : typeof value !== 'object';
  return isScalar ? json : Object;
}

/** A key that `toJSON` made up is shown, also by a class that hides all it does not expose. */
function hides(rules: ClassRules, original: object, key: string): boolean {
  if (rules.excluded.includes(key)) return true;
  return key in original && rules.field(key).isHidden && !rules.isNewName(key);
}

function transformOfCopies(holders: Holder[], key: string) {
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
    // Most values are text or numbers, for which `jsonText` would only be slower.
    const isSimple = typeof value === 'string' || typeof value === 'number';
    return isSimple ? JSON.stringify(value) : jsonText(value);
  } catch {
    return value;
  }
}

/** A value, and the class that `@Type` declares for it. */
type Found = [value: unknown, declared?: Declared];

/** How many relations are followed: `order.user.company.owner` has three. */
const MOST_STEPS = 3;

const itemsIn = (value: object): Iterable<unknown> | undefined =>
  Array.isArray(value) || types.isSet(value) ? value : entitiesIn(value);

/**
 * These objects, and the records that their properties lead to. Only their own lists are followed:
 * a relation's list often leads back to every other row, and each row would then read them all.
 */
function relativesOf(objects: [object, Declared | undefined][]): Found[] {
  const relatives = new Map(objects);
  let latest = objects;
  for (let step = 1; step <= MOST_STEPS; step++) {
    const relations = latest.flatMap(([object, declared]) =>
      relationsOf(object, rulesOf(object, declared), step === 1),
    );
    latest = [];
    for (const [relation, declared] of relations) {
      if (relatives.has(relation)) continue;
      relatives.set(relation, declared);
      latest.push([relation, declared]);
    }
  }
  return [...relatives];
}

function relationsOf(holder: object, rules: readonly ClassRules[], withLists: boolean) {
  if (!isOfRecordKind(holder) || itemsIn(holder)) return [];
  return Object.entries(storedValuesOf(holder)).flatMap(([key, value]: [string, unknown]) => {
    if (typeof value !== 'object' || value === null) return [];
    const items = types.isMap(value) ? value.values() : itemsIn(value);
    // A MikroORM reference is a list of one.
    const isSingle = !items || (Array.isArray(items) && items.length === 1);
    if (!isSingle && !withLists) return [];
    const declared = fieldOf(rules, key)?.declaredIn?.(holder);
    return [...(items ?? [value])].filter(isOfRecordKind).map((item) => [item, declared] as const);
  });
}

const isOfRecordKind = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && kindOf(value) === 'record';

/**
 * What the `toJSON` of included Sequelize rows would have done, since Sequelize copies them without
 * asking it. This is for a copy that the parent has edited or moved: any other is replaced by its
 * row, in `withIncludedRows`.
 */
class SkippedToJson {
  readonly #jsons = new Map<SequelizeRow, Record<string, unknown>>();

  /** `source` made the copy, so its own `toJSON` has run. */
  constructor(private readonly source: object) {}

  /** Whether `original` is a row whose `toJSON` leaves this column out. */
  drops(original: object, key: string): boolean {
    return (
      this.#isSkipped(original, key) &&
      original.dataValues[key] !== undefined &&
      this.#jsonOf(original)[key] === undefined
    );
  }

  /** Turns the copy of a column into what its row's `toJSON` makes of it, such as a masked text. */
  editOf(originals: object[], key: string): (copied: unknown) => unknown {
    const columns = originals
      .filter((original) => this.#isSkipped(original, key))
      .map((row) => ({ stored: row.get(key, { plain: true }), shown: this.#jsonOf(row)[key] }));
    const isEdited = columns.some(({ stored, shown }) => !isDeepStrictEqual(stored, shown));
    if (!isEdited) return (same) => same;

    const shownFor = new Map(columns.map(({ shown }) => [jsonText(shown), shown]));
    for (const { stored, shown } of columns) shownFor.set(jsonText(stored), shown);
    return (copied) => {
      if (shownFor.has(jsonText(copied))) return shownFor.get(jsonText(copied));
      if (typeof copied !== 'object' || copied === null) return copied;
      throw new TypeError(
        `The tool returned a Sequelize row whose toJSON edits "${key}" of an included row, as ` +
          "that row's own toJSON does. Make both edits in one of the two.",
      );
    };
  }

  #isSkipped(original: object, key: string): original is SequelizeRow {
    return original !== this.source && isSequelizeRow(original) && key in original.dataValues;
  }

  #jsonOf(row: SequelizeRow): Record<string, unknown> {
    let json = this.#jsons.get(row);
    if (!json) this.#jsons.set(row, (json = Object(row.toJSON()) as Record<string, unknown>));
    return json;
  }
}
