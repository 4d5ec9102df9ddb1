// What runs inside the sandbox around a script. It is text, so that no bundler or coverage tool
// rewrites it. A script can reach all of it, so the host relies on none of it for a guarantee.

/** The answer to `start`. */
export interface Start {
  now: number;
  seed: number;
  maxCalls: number;
  maxChars: number;
}

/**
 * The answer to `call`. It travels as JSON, since the sandbox passes text faster than objects. After
 * `stop`, the script gets no further result.
 */
export type Reply =
  | { json: string }
  | { text: string | undefined }
  | { error: { code: string; message: string } }
  | { stop: true };

/** What the guest returns. */
export interface Ending {
  /** What the script returned. */
  json?: string;
  thrown?: { message: string; line?: number };
  hasTooManyCalls?: boolean;
  /** The lines that no `call` has carried yet. */
  logs: string[];
}

/**
 * Results come one at a time, in the order of the calls, and the script runs as far as it can after
 * each. With the clock and the random numbers pinned, it therefore takes the same course each time.
 */
const RUNTIME = String.raw`
const host = __toolbind;
const { now, seed, maxCalls, maxChars } = JSON.parse(await host.start());
const ending = { logs: [] };
const open = new Set();
const failed = [];
let calls = 0, ticks = 0, state = seed, room = maxChars, hasEnded = false, isStopped = false, stop;
const stopped = new Promise((resolve) => (stop = () => resolve((isStopped = true))));

function PinnedDate(...args) {
  if (!new.target) return new PinnedDate().toString();
  return Reflect.construct(Date, args.length ? args : [PinnedDate.now()], new.target);
}
PinnedDate.prototype = Object.create(Date.prototype, { constructor: { value: PinnedDate } });
Object.assign(PinnedDate, { parse: Date.parse, UTC: Date.UTC, now: () => now + ticks++ });
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
const PinnedMath = Object.create(Object.prototype, { ...Object.getOwnPropertyDescriptors(Math), random: { value: random } });

const rawLine = (error) => [...String(error?.stack).matchAll(/run\.js:(\d+)/g)].map((match) => +match[1]);
const [[first], [last]] = __bounds.map(rawLine);
const lineOf = (error) => rawLine(error).filter((line) => line < last).map((line) => line - first + 1)[0];

const isInvalidDate = (value) => value instanceof Date && isNaN(value);
function lostAs(value, holder) {
  if (typeof value === 'number') return !isFinite(value) && String(value);
  if (typeof value === 'function' || typeof value === 'symbol') return 'a ' + typeof value;
  if (value === undefined) return Array.isArray(holder) && 'undefined';
  if (value instanceof RegExp || value instanceof Error) return 'a ' + value.constructor.name;
  return typeof value === 'object' && value?.[Symbol.toStringTag] && 'a ' + value[Symbol.toStringTag];
}
function asArgument(key, value) {
  const lost = isInvalidDate(this[key]) ? 'an invalid Date' : lostAs(value, this);
  if (lost) throw new TypeError((key || 'The argument') + ' is ' + lost + ', which JSON cannot hold.');
  return value;
}
function asResult(key, value) {
  if (isInvalidDate(this[key])) return 'Invalid Date';
  if (value instanceof Promise) return '[a Promise that was not awaited]';
  if (value instanceof Map) return Object.fromEntries(value);
  if (typeof value === 'object' && value?.[Symbol.iterator] && !Array.isArray(value)) return [...value];
  const isText = value instanceof Error || value instanceof RegExp || typeof value === 'bigint' || (typeof value === 'number' && !isFinite(value));
  return isText ? String(value) : value;
}
function show(value) {
  try {
    return typeof value === 'object' && !(value instanceof Error) ? JSON.stringify(value, asResult) : String(value);
  } catch {
    return '[a value that JSON cannot hold]';
  }
}
function log(...values) {
  if (room < 0) return;
  const line = values.map(show).join(' ');
  ending.logs.push(line.slice(0, room));
  room -= line.length + 4;
  if (room < 0) ending.logs.push('[The log was cut.]');
}
for (const name of ['log', 'info', 'debug', 'warn', 'error', 'table', 'dir']) console[name] = log;

class Call extends Promise {
  static [Symbol.species] = Promise;
  then(...handlers) {
    this.isAwaited = true;
    return super.then(...handlers);
  }
}
function call(name, args = {}, ...more) {
  if (more.length > 0) throw new TypeError('tools.' + name + ' takes one object of arguments.');
  const json = JSON.stringify(args, asArgument);
  if (isStopped) return new Promise(() => {});
  if (++calls > maxCalls) {
    ending.hasTooManyCalls = true;
    stop();
    throw new RangeError('Too many calls.');
  }
  const error = new Error();
  let resolve, reject;
  const result = new Call((...settle) => ([resolve, reject] = settle));
  const exchange = (async () => {
    await undefined;
    const reply = isStopped ? { stop: true } : JSON.parse(await host.call(JSON.stringify([name, json, ending.logs.splice(0)])));
    if (reply.stop || isStopped) return stop();
    if (!reply.error) return resolve(reply.json ? JSON.parse(reply.json) : reply.text);
    failed.push({ error, result, isLate: hasEnded });
    reject(Object.assign(error, { name: 'ToolError', tool: name }, reply.error));
  })().catch(reject).finally(() => open.delete(exchange));
  open.add(exchange);
  return result;
}
const unlisted = () => { throw new TypeError('The tools cannot be listed from a script. Call one by its name.'); };
const tools = new Proxy({}, {
  has: unlisted,
  ownKeys: unlisted,
  get: (target, name) => typeof name === 'symbol' || name === 'then' || name === 'toJSON' ? target[name] : (...args) => call(name, ...args),
});

const describe = (error) => error?.name === 'ToolError' && error.tool ? 'tools.' + error.tool + ' failed: ' + error.message : show(error);
let thrown;
try {
  const returned = __script(tools, PinnedDate, PinnedMath)().then((value) => {
    if (typeof value !== 'function') return value;
    if (value.length === 0) return value();
    throw new TypeError('The script gave a function with parameters, which was not called. Write only its body.');
  });
  ending.json = JSON.stringify(await Promise.race([returned, stopped]), asResult);
} catch (error) {
  thrown = error;
  ending.thrown = { message: describe(error).slice(0, maxChars), line: lineOf(error) };
}
hasEnded = true;
if (open.size > 0 && !ending.thrown && ending.json === undefined)
  log('The script ended before its calls did. They were made, but what a function returns or throws after that is lost. Use await.');
// A round trip to the host lets every promise chain run out, and those may make further calls.
do {
  await Promise.all(open);
  await host.idle();
} while (open.size > 0);
for (const { error, result, isLate } of failed) {
  if (error !== thrown && (isLate || !result.isAwaited)) log('Not awaited, at line ' + lineOf(error) + ':', describe(error));
}
return JSON.stringify(ending);
`;

/**
 * Keeps the script's line numbers. The sandbox passes a function's body through `typescript`, where
 * that is installed, which moves lines. With this ending the source is more than a body.
 */
const KEEP_LINES = '})(); (() => {';

/** To QuickJS both are line comments. TypeScript skips all between them, which halves a run's cost. */
const [UNSEEN_START, UNSEEN_END] = ['<!-- /*', '// */'];

/** The source for the sandbox. The script starts on its first line. */
export function guestSource(script: string): string {
  const head = 'const __bounds = [new Error()], __script = (tools, Date, Math) => async () => {';
  return [
    head + script,
    '}; __bounds.push(new Error());',
    UNSEEN_START,
    `return (async () => {${RUNTIME}})();`,
    UNSEEN_END,
    `; ${KEEP_LINES}`,
  ].join('\n');
}
