// A route may want a list as `a,b`, an object as JSON text or a boolean as `1`. That is settled
// when its tool is built: by what Swagger states, or by giving the route's own callback samples.
import { promiseIn } from '../../../metadata/class-transformer';
import { SchemaShape } from '../../../json/schema-shape';
import { type ValueType, withoutNull } from '../../../schema/model';
import { transformInputOf } from '../../../schema/read/transform-input';

/** How a value is written, where that is not its plain form. */
export type Spelling =
  | { kind: 'joined'; separator: string }
  | { kind: 'json' }
  /** The model itself writes the text, which must be JSON. */
  | { kind: 'jsonText' }
  | { kind: 'words'; yes: unknown; no: unknown };

/** The application's first callback for a value: a `@Transform`, a pipe, or one of zod's. */
export type Convert = (value: unknown) => unknown;

/** The spelling that `convert` reads rightly. Nothing if that is the plain one, or none is. */
export function spellingFor(
  type: ValueType,
  convert: Convert,
  isInUrl: boolean,
): Spelling | undefined {
  const kind = kindOf(type);
  if (kind === 'text') return throwsOnText(convert) ? { kind: 'jsonText' } : undefined;
  if (kind === 'other') return undefined;

  // For a URL, only texts and lists of them are tried, although a callback may also take the value.
  function asSent(sample: unknown): unknown {
    const isText = [sample].flat().every((item) => item === undefined || typeof item === 'string');
    if (isText || !isInUrl) return convert(sample);
    if (Array.isArray(sample) && typeof sample[0] !== 'object') return convert(sample.map(String));
    throw new TypeError('It is not sent like this.');
  }
  const model = withoutNull(type).kind === 'external' || kind === 'object' ? SAMPLED[kind] : type;
  const input = transformInputOf(Object.assign(asSent, { isAsync: false }), model, {
    where: '',
    name: '',
    isStated: true,
  });
  if (input instanceof Promise) return undefined;
  const { form, separator = ',', spelling: words } = input;
  if (form === 'text') return parsesJson(convert) ? { kind: 'json' } : undefined;
  if (form === 'joined') return { kind: 'joined', separator };
  return words && kind === 'boolean' ? { kind: 'words', yes: words[0], no: words[1] } : undefined;
}

/** Types to take samples of, in place of a schema or a DTO. */
const SAMPLED = {
  boolean: { kind: 'boolean' },
  list: { kind: 'array', items: { kind: 'string' } },
  object: { kind: 'record', items: { kind: 'any' } },
} as const;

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
    // A promise counts as no answer, since a tool is built without waiting.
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
