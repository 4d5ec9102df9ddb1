// A route may want a list as `a,b`, an object as JSON text or a boolean as `1`. That is settled
// when its tool is built: by what Swagger states, or by giving the route's own callback samples.
import { promiseIn } from '../../../metadata/class-transformer';
import { SchemaShape } from '../../../json/schema-shape';
import { eachOf, type ValueType, withoutNull } from '../../../schema/model';

/** How a value is written, where that is not its plain form. */
export type Spelling =
  | { kind: 'joined'; separator: string }
  | { kind: 'json' }
  /** The model itself writes the text, which must be JSON. */
  | { kind: 'jsonText' }
  | { kind: 'words'; yes: string; no: string };

/** The application's first callback for a value: a `@Transform`, a pipe, or one of zod's. */
export type Convert = (value: unknown) => unknown;

const SEPARATORS = [',', '|', ';', ' '];

const WORDS = [
  ['true', 'false'],
  ['1', '0'],
  ['on', 'off'],
  ['yes', 'no'],
  ['Y', 'N'],
] as const;

/** The spelling that `convert` reads rightly. Nothing if that is the plain one, or none is. */
export function spellingFor(
  type: ValueType,
  convert: Convert,
  isInUrl: boolean,
): Spelling | undefined {
  const answerTo = (sample: unknown) => tryOn(convert, sample).value;
  const kind = kindOf(type);

  if (kind === 'boolean') {
    // A callback may give nothing for false, which the handler takes for no as well.
    const reads = (yes: unknown, no: unknown) => answerTo(yes) === true && !answerTo(no);
    if (!isInUrl && reads(true, false)) return undefined;
    const [yes, no] = WORDS.find((words) => reads(words[0], words[1])) ?? [];
    return yes && no && { kind: 'words', yes, no };
  }
  if (kind === 'text') return throwsOnText(convert) ? { kind: 'jsonText' } : undefined;
  // A callback may take both a value and its text. In a URL only the text keeps numbers and nulls.
  const wantsJson = (empty: object) =>
    (isInUrl || !isObject(answerTo(empty))) && parsesJson(convert);
  if (kind === 'object') return wantsJson({}) ? { kind: 'json' } : undefined;
  if (kind !== 'list') return undefined;

  const count = (sample: unknown) => (answerTo(sample) as unknown[] | undefined)?.length;
  const isTwo = (sample: unknown) => Array.isArray(answerTo(sample)) && count(sample) === 2;
  if (count('[]') === 0 && wantsJson([{}])) return { kind: 'json' };
  // A callback may drop what is not a member of its enum.
  const item = withoutNull(eachOf(type) ?? type);
  const [a = '1', b = item.kind === 'enum' ? a : '2'] =
    item.kind === 'enum' ? item.values.map(String) : [];
  if (isTwo([a, b]) && count([a]) === 1) return undefined;
  const separator = SEPARATORS.find((mark) => isTwo(a + mark + b));
  return separator ? { kind: 'joined', separator } : undefined;
}

/** Whether a callback makes an object of JSON text, or at least tries to. */
export function parsesJson(convert: Convert): boolean {
  const isParsed = (text: string) => {
    const { value } = tryOn(convert, text);
    // `split` and `[value]` give a list that holds the text, and `new Date` gives the same for any.
    return (
      isObject(value) &&
      Array.isArray(value) === (text === '[]') &&
      !Object.values(value).includes(text)
    );
  };
  return throwsOnText(convert) || (isParsed('{}') && isParsed('[]'));
}

const throwsOnText = (convert: Convert) =>
  (tryOn(convert, '{').thrown as Error | undefined)?.name === 'SyntaxError';

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

function tryOn(convert: Convert, sample: unknown): { value?: unknown; thrown?: unknown } {
  try {
    const value = convert(sample);
    // A tool is built at once, so an answer that comes later says nothing.
    return promiseIn(value)?.catch(() => {}) ? {} : { value };
  } catch (thrown) {
    return { thrown };
  }
}

export function kindOf(given: ValueType): 'boolean' | 'text' | 'list' | 'object' | 'other' {
  const type = withoutNull(given);
  if (type.kind === 'union') {
    const kinds = new Set(type.options.map(kindOf));
    return kinds.size === 1 ? [...kinds][0]! : 'other';
  }
  if (type.kind !== 'external') return KINDS[type.kind] ?? 'other';
  const types = [...(SchemaShape.of(type.schema).types ?? [])].filter((name) => name !== 'null');
  return (types.length === 1 ? KINDS[types[0]!] : undefined) ?? 'other';
}

/** By the type model's names, which include those of JSON. */
const KINDS: Record<string, ReturnType<typeof kindOf> | undefined> = {
  boolean: 'boolean',
  string: 'text',
  array: 'list',
  set: 'list',
  tuple: 'list',
  object: 'object',
  record: 'object',
  map: 'object',
};
