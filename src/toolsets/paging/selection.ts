// `where` and `fields`. They work on an item's JSON text, so that a long number keeps its digits.
import { isRecord, partsOf, quote } from '../../extend';
import { ToolError } from '../../index';

type Scalar = string | number | bigint | boolean | null;

/** The sign of a field's value against a wanted one. NaN if they cannot be compared. */
function compare(json: string, wanted: Scalar): number {
  const isText = json[0] === '"';
  const [own, other] = [isText ? (JSON.parse(json) as string) : json, String(wanted)];
  if (own === other) return isText && wanted === null ? NaN : 0;
  // Digits in quotes compare as numbers, since databases give decimals so. The code "007" does not.
  const areTexts = isText && typeof wanted === 'string';
  const isCode = areTexts && [own, other].some((text) => /^-?0\d|e/i.test(text));
  const asNumbers = NUMBER.test(own) && NUMBER.test(other) && !isCode;
  if (asNumbers) {
    const isWhole = !/[.e]/i.test(own + other);
    return isWhole ? Number(BigInt(own) - BigInt(other)) : Number(own) - Number(other);
  }
  return areTexts ? (own < other ? -1 : 1) : NaN;
}

const NUMBER = /^-?\d{1,400}(\.\d+)?(e[+-]?\d+)?$/i;

/** Each is given all the values that an item has for the field, which may lie in a list. */
type Test = (values: string[], wanted: Scalar) => boolean;

const some =
  (holds: (sign: number) => boolean): Test =>
  (values, wanted) =>
    values.some((json) => holds(compare(json, wanted)));

const equals = some((sign) => sign === 0);

const OPERATORS: Record<string, Test> = {
  not: (values, wanted) => !equals(values, wanted),
  gt: some((sign) => sign > 0),
  gte: some((sign) => sign >= 0),
  lt: some((sign) => sign < 0),
  lte: some((sign) => sign <= 0),
  contains: (values, wanted) =>
    values.some((json) => {
      const text = json[0] === '"' ? (JSON.parse(json) as string) : json;
      return json !== 'null' && text.toLowerCase().includes(String(wanted).toLowerCase());
    }),
};

function conditionOf(field: string, wanted: unknown): (values: string[]) => boolean {
  const isScalar = (value: unknown): value is Scalar => typeof value !== 'object' || value === null;
  const options = [wanted].flat();
  if (options.every(isScalar)) return (values) => options.some((one) => equals(values, one));
  const tests = isRecord(wanted) ? Object.entries(wanted) : [];
  if (
    tests.length > 0 &&
    tests.every(([name, one]) => Object.hasOwn(OPERATORS, name) && isScalar(one))
  ) {
    return (values) => tests.every(([name, one]) => OPERATORS[name]!(values, one as Scalar));
  }
  throw new ToolError(
    `where: give ${quote(field)} a value, a list of values, or an object with one of ` +
      `${Object.keys(OPERATORS).join(', ')}. Name an inner field as in "customer.email".`,
  );
}

/** The JSON of each member of an object, by name. Empty for any other value. */
function membersOf(json: string): Map<string, string> {
  const members = new Map<string, string>();
  for (const { key, start, end } of json[0] === '{' ? partsOf(json) : []) {
    members.set(
      key!.includes('\\') ? (JSON.parse(key!) as string) : key!.slice(1, -1),
      json.slice(start, end),
    );
  }
  return members;
}

const itemsOf = (json: string) =>
  [...partsOf(json)].map(({ start, end }) => json.slice(start, end));

/** A field's values: its own, or those in its lists at any depth. */
const valuesOf = (json: string): string[] =>
  json[0] === '[' ? itemsOf(json).flatMap(valuesOf) : [json];

/** The JSON of a field such as `customer.email`. Through a list, it is the list of those values. */
function fieldOf(json: string, field: string, members = membersOf(json)): string | undefined {
  if (json[0] === '[') {
    const found = itemsOf(json).flatMap((item) => (item[0] === '{' && fieldOf(item, field)) || []);
    return found.length > 0 ? `[${found.join()}]` : undefined;
  }
  const dot = field.indexOf('.');
  if (members.has(field) || dot < 0) return members.get(field);
  const inner = members.get(field.slice(0, dot));
  return inner && fieldOf(inner, field.slice(dot + 1));
}

/** Chooses items and their fields, and notes the fields that no item had. */
export class Selection {
  readonly #conditions: [field: string, holds: (values: string[]) => boolean][];
  readonly #unseen: Set<string>;
  readonly #known = new Set<string>();

  constructor(
    where: Record<string, unknown> = {},
    private readonly fields: readonly string[] = [],
  ) {
    this.#conditions = Object.entries(where).map(([field, one]) => [
      field,
      conditionOf(field, one),
    ]);
    this.#unseen = new Set([...Object.keys(where), ...fields]);
  }

  get filters(): boolean {
    return this.#conditions.length > 0;
  }

  /** Whether a field has been named that no item so far has had. */
  get hasUnseen(): boolean {
    return this.#unseen.size > 0;
  }

  /** What is shown of an item, or undefined if it does not match. */
  of(item: string): string | undefined {
    if (!this.filters && this.fields.length === 0) return item;
    const members = membersOf(item);
    if (this.#known.size < 50) for (const name of members.keys()) this.#known.add(name);
    for (const field of this.#unseen) if (fieldOf(item, field, members)) this.#unseen.delete(field);

    for (const [field, holds] of this.#conditions) {
      if (!holds(valuesOf(fieldOf(item, field, members) ?? 'null'))) return undefined;
    }
    if (this.fields.length === 0) return item;
    const kept = [...new Set(this.fields)].flatMap((field) => {
      const json = fieldOf(item, field, members);
      return json === undefined ? [] : `${JSON.stringify(field)}:${json}`;
    });
    return `{${kept.join()}}`;
  }

  /** Throws for a field that no item had. A misspelt one would look like a search that found nothing. */
  assertAllSeen(): void {
    const [field] = this.#unseen;
    if (field === undefined) return;
    const known = [...this.#known].slice(0, 50).join(', ');
    throw new ToolError(`No item has the field ${quote(field)}.${known && ` They have ${known}.`}`);
  }
}
