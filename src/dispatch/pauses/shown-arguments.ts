import { randomUUID } from 'node:crypto';
import { types } from 'node:util';
import { decodeArguments } from '../../json/arguments';
import { mayBeTime } from '../../schema/model';
import { prepare, type Prepared } from '../call';
import { digestOf, type Shown } from '../journal/record';
import { asJson } from '../secrets';

// A default such as `new Date()` gives another value on every attempt. That must neither count as
// a change nor let the tool run with a value that nobody saw. So the value that was shown is
// recorded, and put back on each later attempt. Pinning a default that would not have changed is
// harmless: the tool still gets what was shown.

type Holder = Record<string, unknown>;
type Leaf = [path: string[], value: unknown];

/** What to record about a call's arguments when they are first shown. */
export async function recordArguments({
  call,
  tool,
  args,
  rawArguments,
}: Prepared): Promise<Shown> {
  const sent = decodeArguments(rawArguments, call.settings.limits);
  const defaults = [...defaultsIn(args, sent, [])].filter(
    ([[name]]) => !tool.secret?.includes(name!),
  );
  // Reading them a second time shows the random ones.
  const twin = defaults.every(([, value]) => mayBeTime(value))
    ? args
    : (await prepare(call, rawArguments)).args;
  const pinned = defaults
    .filter(([path, value]) => mayBeTime(value) || value !== valueAt(twin, path))
    .map(([path, value]): [string[], string | number] => [path, asJson(value) as string | number]);
  const salt = tool.secret && randomUUID();
  return { salt, arguments: digestOf(asJson(args), salt), ...(pinned.length > 0 && { pinned }) };
}

/** Puts the pinned defaults back into a call's arguments. */
export function restorePinned({ args }: Prepared, { pinned = [] }: Shown): void {
  for (const [path, shown] of pinned) {
    const [holder, key] = [valueAt(args, path.slice(0, -1)), path.at(-1)!];
    if (!isHolder(holder) || !Object.hasOwn(holder, key)) continue;
    Reflect.set(holder, key, types.isDate(holder[key]) ? new Date(shown) : shown);
  }
}

export function hasSameArguments({ args }: Prepared, shown: Shown): boolean {
  return shown.arguments === undefined || shown.arguments === digestOf(asJson(args), shown.salt);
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
