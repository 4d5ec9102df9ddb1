import { randomInt } from 'node:crypto';
import { splitNotes, toPlain, tryParseJson, wasCut } from '../../extend';
import { type Limits, Refusal, type ToolContext, ToolError, type ToolResult } from '../../index';
import type { Reply } from './guest';
import type { ScriptLimits } from './limits';
import { runInSandbox } from './sandbox';
import { scriptError, toJavaScript } from './source';

/** What all scripts of one view have in common. */
export interface Setting {
  limits: ScriptLimits;
  dispatcherLimits: Limits;
  /** Whether a script gets the text from a tool's `toModel` in place of its data. */
  givesText(name: string): boolean;
}

/** The guest's generator has the states from 1 to this. */
const LAST_SEED = 2 ** 31 - 2;

const NOTHING_RAN =
  'The script made no call and returned nothing. If it defines a function, call it: return await main().';

/**
 * The body of `run_code`. Each call of the script is a step, so order, pauses, replay and the list
 * of writes after a failure are the dispatcher's.
 */
export async function runScript(
  code: string,
  context: ToolContext,
  setting: Setting,
): Promise<unknown> {
  const { limits, dispatcherLimits } = setting;
  const pinned = await context.remember('start', {
    now: Date.now(),
    seed: 1 + randomInt(LAST_SEED),
  });
  const logs: string[] = [];
  /** Edits by an approver, by the number of the call. A script's own log cannot crowd them out. */
  const notes: string[] = [];
  let hasCalled = false;
  let isStopped = false;
  let stepFailure: unknown;

  async function call(number: number, name: string, json: string): Promise<Reply> {
    hasCalled = true;
    if (isStopped) return { stop: true };
    try {
      const result = await context.step(`${number}`, { name, arguments: json });
      const { reply, note } = replyTo(result, setting.givesText(name));
      if (note) notes[number] = `tools.${name}: ${note}`;
      isStopped ||= 'stop' in reply;
      return reply;
    } catch (error) {
      isStopped = true;
      stepFailure ??= error;
      return { stop: true };
    }
  }

  // `notes` has a gap for each call without an edit, which `flat` leaves out.
  const allLogs = () => [...notes.flat(), ...logs];
  try {
    const { json, thrown } = await runInSandbox({
      script: toJavaScript(code, limits),
      start: {
        ...pinned,
        maxCalls: limits.maxCalls,
        maxChars: Math.floor(dispatcherLimits.maxResultChars / 2),
      },
      limits,
      signal: context.signal,
      call,
      logs,
    });

    if (stepFailure) throw stepFailure as Error;
    // The dispatcher answers with the pause in place of this.
    if (isStopped) return 'The script is waiting for a decision.';
    if (thrown) throw scriptError(code, thrown.message, thrown.line);
    const isIdle = !hasCalled && json === undefined;
    if (isIdle && logs.length === 0) throw new ToolError(NOTHING_RAN);
    if (isIdle && /\btools\b/.test(code)) logs.push(NOTHING_RAN);
    return outputOf(json === undefined ? undefined : JSON.parse(json), allLogs());
  } catch (error) {
    throw withLogs(error, allLogs());
  }
}

function outputOf(result: unknown, logs: string[]): unknown {
  if (logs.length > 0) return { logs, result };
  return result === undefined ? 'The script ended, and returned nothing.' : result;
}

function withLogs(error: unknown, logs: string[]): unknown {
  if (logs.length === 0 || !(error instanceof ToolError || error instanceof Refusal)) return error;
  const code = error instanceof Refusal ? error.code : 'tool_error';
  return new Refusal(code, `${error.message}\n\nLogged:\n${logs.join('\n')}`);
}

/**
 * What a script gets for a result, and any note that is for the model. It is made from the text,
 * which is what the model would read: `value` may hold what middleware or `toModel` keeps back.
 */
function replyTo(result: ToolResult, givesText: boolean): { reply: Reply; note?: string } {
  if (result.status === 'pending') return { reply: { stop: true } };
  const isToolsOwn = result.status === 'ok' && result.value === result.text;
  const { notes, rest: text } = isToolsOwn
    ? { notes: [], rest: result.text }
    : splitNotes(result.text);
  const note = notes.join(' ');
  if (result.status === 'error')
    return { note, reply: { error: { code: result.error.code, message: text } } };
  // A result that was cut is an error: its JSON still parses, and would pass for the whole.
  if (wasCut(text)) {
    const message = 'The call ran, but its result is too long. Ask for less.';
    return { note, reply: { error: { code: 'limit_exceeded', message } } };
  }
  return { note, reply: givesText || result.content ? { text } : dataOf(text, result.value) };
}

/**
 * The text `42` may stand for a string or a number. The value's JSON form decides, and not the value
 * itself, because a replay from the journal has only that form and must decide the same.
 */
function dataOf(text: string, value: unknown): Reply {
  const isStructure = typeof value === 'object' && /^[[{]/.test(text);
  const plain = isStructure ? undefined : plainOf(value);
  if (typeof plain === 'string' && text !== JSON.stringify(plain)) return { text };
  if (text === '') return { text: undefined };
  return tryParseJson(text) === undefined ? { text } : { json: text };
}

/** A value's JSON form, or text if it has none, as a journal has for a class written by its `toString`. */
function plainOf(value: unknown): unknown {
  try {
    return toPlain(value, 1_000);
  } catch {
    return '';
  }
}
