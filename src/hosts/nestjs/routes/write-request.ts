// From a call's arguments to a request, and the checks that the application read it as it was
// meant.
import type { AbstractHttpAdapter } from '@nestjs/core';
import { Refusal, ToolDefinitionError } from '../../../core/errors';
import { isRecord } from '../../../json/json-schema';
import { tryParseJson } from '../../../json/parse';
import { quote } from '../../../runtime/messages';
import { type Address, PATH_PARAMETER } from './address';
import type { Place } from './pipes';
import type { RouteInput, RouteParameter } from './route-parameters';

type Members = Record<string, unknown>;

/** What the application is to find in a request once it has parsed it. */
export interface Sent {
  path: Members;
  query: Members;
  body: unknown;
}

/**
 * Puts JSON arguments in their places. Throws a `Refusal` for one that would not arrive as it is.
 */
export function placeArguments({ parameters, omitted }: RouteInput, args: Members): Sent {
  function fill(place: Place): unknown {
    const here = parameters.filter((parameter) => parameter.place === place);
    const given = here.filter(({ field }) => memberOf(args, field.name) !== undefined);
    const named = given
      .filter(({ sentAs }) => sentAs !== undefined)
      .map((parameter) => [parameter.sentAs!, spell(args[parameter.field.name], parameter)])
      // A flag that is false may be written by leaving it out.
      .filter(([, value]) => value !== undefined);
    const whole = given.find(({ sentAs }) => sentAs === undefined);
    if (!whole) return here.length > 0 || place !== 'body' ? Object.fromEntries(named) : undefined;

    const { name } = whole.field;
    const value = args[name];
    if (!isRecord(value)) {
      if (place === 'body' && named.length === 0) return value;
      throw invalid(name, 'expected an object');
    }
    const reserved = [...omitted, ...here.map(({ sentAs }) => sentAs)];
    // A query parser may read `role[]` or `role.x` as `role`.
    const rootOf = (key: string) => (place === 'body' ? key : /[^[\].]+/.exec(key)?.[0]);
    const taken = Object.keys(value).find((key) => reserved.includes(rootOf(key) ?? key));
    if (taken !== undefined) throw invalid(name, `it cannot have the key ${quote(taken)}`);
    if (place !== 'body') assertFitsInUrl(Object.values(value), name, true);
    return { ...value, ...Object.fromEntries(named) };
  }
  return { path: fill('path') as Members, query: fill('query') as Members, body: fill('body') };
}

function spell(value: unknown, { field: { name }, place, spelling }: RouteParameter): unknown {
  let spelt = value;
  if (value === null && place === 'body') return value;
  if (spelling?.kind === 'json') spelt = JSON.stringify(value);
  if (spelling?.kind === 'words') spelt = value ? spelling.yes : spelling.no;
  if (spelling?.kind === 'jsonText' && tryParseJson(String(value)) === undefined) {
    throw invalid(name, 'expected JSON text');
  }
  if (spelling?.kind === 'joined') {
    const { separator } = spelling;
    const items = value as unknown[];
    assertFitsInUrl(items, name);
    if (items.some((item) => typeof item === 'object' || `${item as string}`.includes(separator))) {
      throw invalid(name, `an item must be text or a number, without "${separator}"`);
    }
    if (items.includes('')) throw invalid(name, 'an item cannot be empty');
    spelt = items.join(separator);
  }
  if (place !== 'body') assertFitsInUrl(spelt, name);
  if (place === 'path' && typeof spelt === 'object')
    throw invalid(name, 'expected text or a number');
  if (place === 'path' && /^\.{0,2}$/.test(String(spelt))) {
    throw invalid(name, 'it cannot be empty, "." or ".."');
  }
  return spelt;
}

function assertFitsInUrl(value: unknown, name: string, mayBeEmpty = false): void {
  if (value === null) throw invalid(name, 'null cannot be sent to this route. Leave it out');
  if (typeof value === 'string' && !value.isWellFormed()) {
    throw invalid(name, 'it is not valid Unicode');
  }
  if (typeof value !== 'object') return;
  const members = Object.entries(value);
  // An empty one has no form in a URL. A route would take it for "no filter", and may act on
  // everything.
  if (members.length === 0 && !mayBeEmpty) {
    throw invalid(
      name,
      `it cannot be or hold an empty ${isRecord(value) ? 'object' : 'list'}. Leave it out`,
    );
  }
  for (const member of members.flat()) assertFitsInUrl(member, name);
}

const memberOf = (holder: unknown, key: string): unknown =>
  Object.hasOwn(Object(holder) as object, key) ? (holder as Members)[key] : undefined;

const invalid = (name: string, problem: string) =>
  new Refusal('invalid_arguments', `${name}: ${problem}.`);

// The URL

/** How an application's query parser wants lists and objects written. */
export interface QueryStyle {
  /** `ids[]=1`, and not `ids=1`. */
  marksLists: boolean;
  /** `a.b=1`, and not `a[b]=1`. */
  hasDots: boolean;
}

/** Express keeps its parser in a setting, and Fastify in its router. */
interface Framework {
  findRoute?(route: { method: string; url: string }): { searchParams?: Members } | null;
  get(setting: string): ((query: string) => Members) | undefined;
}

export function queryStyleOf(adapter: AbstractHttpAdapter, { method, path }: Address): QueryStyle {
  const framework = adapter.getInstance<Framework>();
  const sample = 'list%5B%5D=1&nested%5Bkey%5D=1&dotted.key=1';
  const url = `${path.replace(PATH_PARAMETER, '1')}?${sample}`;
  const parsed =
    adapter.getType() === 'fastify'
      ? framework.findRoute?.({ method, url })?.searchParams
      : framework.get('query parser fn')?.(sample);
  return {
    marksLists: Array.isArray(parsed?.list),
    hasDots: isRecord(parsed?.dotted) && !isRecord(parsed.nested),
  };
}

export function urlOf({ path }: Address, sent: Sent, style: QueryStyle): string {
  const encode = (value: unknown) => encodeURIComponent(value as string);

  function pairsOf(key: string, value: unknown): string[] {
    if (typeof value !== 'object') return [`${encode(key)}=${encode(value)}`];
    if (Array.isArray(value) && value.every((item) => typeof item !== 'object')) {
      return value.flatMap((item) => pairsOf(style.marksLists ? `${key}[]` : key, item));
    }
    return Object.entries(value!).flatMap(([step, member]) =>
      pairsOf(style.hasDots ? `${key}.${step}` : `${key}[${step}]`, member),
    );
  }

  const query = Object.entries(sent.query).flatMap(([key, value]) => pairsOf(key, value));
  const filled = path.replace(PATH_PARAMETER, (_match, name: string) => encode(sent.path[name]));
  return query.length > 0 ? `${filled}?${query.join('&')}` : filled;
}

// What arrives

/** A request of Express or Fastify. */
interface Parsed {
  params?: unknown;
  query?: Members;
  body?: unknown;
}

/**
 * Throws a `Refusal` unless the parsed request holds all that was sent. Middleware may add to it.
 */
export function assertArrived(request: Parsed, sent: Sent, where: string): void {
  const query = restoreLists(request, sent.query);
  const arrived = { path: request.params, query, body: request.body };
  for (const place of ['path', 'query', 'body'] as const) {
    const [meant, got] = [sent[place], arrived[place]];
    if (meant === undefined || holds(meant, got) || isUnparsed(got, meant)) continue;
    const members = isRecord(meant) ? Object.entries(meant) : [];
    const [name = place, value] =
      members.find(([key, one]) => !holds(one, memberOf(got, key))) ?? [];
    const isNested = place === 'query' && [value].flat().some((item) => typeof item === 'object');
    const fix = isNested
      ? "If its query parser reads no objects, set one that does, such as app.set('query parser', " +
        `'extended') or Fastify's querystringParser, or add omit: ['${name}'] to @Tool.`
      : 'A parser has a limit, or middleware has changed the value. Change it in a pipe instead.';
    throw new Refusal(
      'invalid_arguments',
      `${name}: the application would not receive this as it was sent, so the call did not run. ` +
        'Send fewer or plainer values.',
      {
        cause: new ToolDefinitionError(
          `${where}: "${name}" in the ${place} did not arrive. ${fix}`,
        ),
      },
    );
  }
}

/**
 * Puts back into a request's query the lists that its parser lost: most read a list of one as text,
 * and qs makes an object of a long list. A handler would take the text "1234" for four items.
 */
function restoreLists(request: Parsed, sent: Members): Members | undefined {
  const { query } = request;
  const restored = Object.entries(sent).flatMap(([key, list]) => {
    const got = memberOf(query, key);
    if (!Array.isArray(list) || Array.isArray(got) || got === undefined) return [];
    const isIndexed = isRecord(got) && Object.keys(got).every((step, at) => step === String(at));
    return [[key, isIndexed ? Object.values(got) : [got]] as const];
  });
  if (restored.length === 0) return query;
  const value = Object.assign(query!, Object.fromEntries(restored));
  // In Express 5, `query` is a getter that parses the URL again.
  Object.defineProperty(request, 'query', { value, writable: true, configurable: true });
  return value;
}

/**
 * Whether `got` has all of `meant`. Scalars are compared as text, which is all that a URL can
 * carry.
 */
function holds(meant: unknown, got: unknown): boolean {
  if (Array.isArray(meant)) {
    const isAsLong = Array.isArray(got) && got.length === meant.length;
    return isAsLong && meant.every((item, index) => holds(item, got[index]));
  }
  if (isRecord(meant)) {
    return Object.entries(meant).every(([key, member]) => holds(member, memberOf(got, key)));
  }
  if (got instanceof Date) return got.getTime() === Date.parse(String(meant));
  const isScalar = got !== undefined && typeof got !== 'object';
  return (
    got === meant || (isScalar && meant !== null && `${got as string}` === `${meant as string}`)
  );
}

/** Whether the body arrived as its bytes or text, as for a route that checks a signature. */
const isUnparsed = (got: unknown, meant: unknown) =>
  (Buffer.isBuffer(got) || typeof got === 'string') && got.toString() === JSON.stringify(meant);

/**
 * Throws a `Refusal` if pipes have turned a boolean into its opposite, as `Boolean('false')` does.
 * An approval rule has then judged another call than the one that would run.
 */
export function assertNotInverted(
  { parameters }: RouteInput,
  args: Members,
  given: readonly unknown[],
  where: string,
): void {
  for (const { field, readers } of parameters) {
    for (const { index, key, takesText } of readers) {
      const got = key === undefined ? given[index] : (given[index] as Members | undefined)?.[key];
      const name = invertedIn([memberOf(args, field.name)], [got], field.name, takesText);
      if (name === undefined) continue;
      const fix =
        'Give a single value ParseBoolPipe. In a DTO, under a ValidationPipe with "transform", use ' +
        "@Transform(({ obj, key }) => obj[key] === true || obj[key] === 'true'). In zod, use " +
        'z.stringbool() in place of z.coerce.boolean().';
      throw new Refusal(
        'internal_error',
        `${name}: the application would read this boolean as its opposite, so the call did not run.`,
        {
          cause: new ToolDefinitionError(
            `${where}: "${name}" reaches the handler as its opposite. ${fix}`,
          ),
        },
      );
    }
  }
}

/**
 * The path of a boolean that has become its opposite, if there is one. Values under one name are
 * counted and not paired, since a pipe may sort or filter a list.
 */
function invertedIn(
  meantHere: unknown[],
  gotHere: unknown[],
  name: string,
  takesText: boolean,
): string | undefined {
  const [meant, got] = [meantHere.flat(Infinity), gotHere.flat(Infinity)];
  const count = (values: unknown[], ...wanted: unknown[]) =>
    values.filter((value) => wanted.includes(value)).length;
  // A text for false counts as true where a boolean is expected, since it passes an `if`.
  const truthy = takesText ? [true] : [true, 'true', 'false', '0', 'off', 'no', 'N'];
  const gain = (values: unknown[]) => count(got, ...values) - count(meant, ...values);
  if (gain(truthy) * gain([false]) < 0 && count(meant, true, false) > 0) return name;

  const objects = meant.filter(isRecord);
  const byKey = new Map<string, unknown[]>();
  for (const [key, value] of objects.flatMap((object) => Object.entries(object))) {
    if (typeof value !== 'boolean' && typeof value !== 'object') continue;
    if (!byKey.has(key)) byKey.set(key, []);
    byKey.get(key)!.push(value);
  }
  const gotByKey = new Map<string, unknown[]>([...byKey.keys()].map((key) => [key, []]));
  for (const object of got.filter(isRecord)) {
    for (const key of Object.keys(object)) gotByKey.get(key)?.push(object[key]);
  }
  for (const [key, values] of byKey) {
    const found = invertedIn(values, gotByKey.get(key)!, `${name}.${key}`, takesText);
    if (found !== undefined) return found;
  }
  return undefined;
}
