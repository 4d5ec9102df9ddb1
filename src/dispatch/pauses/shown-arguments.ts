import { types } from 'node:util';
import { decodeArguments } from '../../json/arguments';
import { hasOwnToString } from '../../results';
import { mayBeTime } from '../../schema/model';
import { digestOf, type Shown } from '../journal/records';
import { prepare, type PreparedCall } from '../prepare';
import type { Scope } from '../scope';

// A default such as `new Date()` gives another value on every attempt. That must neither count as
// a change nor let the tool run with a value that nobody saw. So the value that was shown is
// recorded, and put back on each later attempt. Pinning a default that would not have changed is
// harmless: the tool still gets what was shown.

type Holder = Record<string, unknown>;
type Leaf = [path: string[], value: unknown];

/**
 * The values that the tool will get, as JSON. Not by the rules for results, under which `@Exclude`
 * would hide an argument from the approver and `@Transform` would change it a second time.
 */
export function asJson(args: unknown): unknown {
  const json = JSON.stringify(args, (_key, value: unknown) => {
    if (typeof value === 'bigint') return String(value);
    if (types.isSet(value)) return [...value];
    if (types.isMap(value)) return Object.fromEntries(value as Map<string, unknown>);
    const isOpaque = hasOwnToString(value) && Object.keys(value as object).length === 0;
    return isOpaque ? String(value) : value;
  }) as string | undefined;
  return json === undefined ? undefined : JSON.parse(json);
}

/** What to record about a call's arguments when they are first shown. */
export async function recordArguments(call: PreparedCall, scope: Scope): Promise<Shown> {
  const sent = decodeArguments(call.rawArguments, scope.settings.limits);
  const defaults = [...defaultsIn(call.args, sent, [])];
  // Reading them a second time shows the random ones.
  const twin = defaults.every(([, value]) => mayBeTime(value))
    ? call
    : await prepare(call, call.rawArguments, call.context, scope);
  const pinned = defaults
    .filter(([path, value]) => mayBeTime(value) || value !== valueAt(twin.args, path))
    .map(([path, value]): [string[], string | number] => [path, asJson(value) as string | number]);
  return { arguments: digestOf(asJson(call.args)), ...(pinned.length > 0 && { pinned }) };
}

/** Puts the pinned defaults back into a call's arguments. */
export function restorePinned({ args }: PreparedCall, { pinned = [] }: Shown): void {
  for (const [path, shown] of pinned) {
    const [holder, key] = [valueAt(args, path.slice(0, -1)), path.at(-1)!];
    if (!isHolder(holder) || !Object.hasOwn(holder, key)) continue;
    Reflect.set(holder, key, types.isDate(holder[key]) ? new Date(shown) : shown);
  }
}

export function hasSameArguments({ args }: PreparedCall, shown: Shown): boolean {
  return shown.arguments === undefined || shown.arguments === digestOf(asJson(args));
}

/** The dates, numbers and texts in `value` for which `sent` has nothing. */
function* defaultsIn(value: unknown, sent: unknown, path: string[]): Generator<Leaf> {
  if (sent != null && !isHolder(sent)) return;
  if (isHolder(value)) {
    for (const [key, item] of Object.entries(value)) {
      yield* defaultsIn(item, valueAt(sent, [key]), [...path, key]);
    }
  } else if (sent == null && (types.isDate(value) || ['number', 'string'].includes(typeof value))) {
    yield [path, value];
  }
}

const isHolder = (value: unknown): value is Holder =>
  typeof value === 'object' && value !== null && !types.isDate(value);

const valueAt = (root: unknown, path: readonly string[]): unknown =>
  path.reduce((at, key) => (isHolder(at) && Object.hasOwn(at, key) ? at[key] : undefined), root);
