// LangGraph resumes a task by running it again, and gives each `interrupt()` the resume value of the
// same position. The journal skips pauses that are over, so positions would not match, and a yes
// could reach another call. Therefore only the latest value counts, and the journal knows the rest.
import { failure, isRecord, UNKNOWN_OUTCOME } from '../../extend';
import {
  type Decision,
  type Dispatcher,
  type DispatchOptions,
  type Pause,
  Refusal,
  type ToolCall,
  type ToolContext,
  type ToolResult,
} from '../../index';
import { denyingInnerPauses, dispatchOne } from '../hosted-call';
import { replyOf, type RunConfig } from './run-config';

/** The value of an interrupt. Resume with `{ [id]: decision }`. */
export interface LangChainPause extends Pause {
  /** Names the pause. Under `langChainTurns` no other has this id, whatever ids the model gives. */
  id: string;
  /** The `id` of the call in the model's reply. */
  callId: string;
  name: string;
  /** For `dispatcher.calls`. */
  ref?: string;
  /** Why the last decision was not taken. */
  problems?: string;
}

/** A call with all that `dispatch` needs for it. */
export interface Delivery {
  readonly view: Dispatcher;
  readonly call: ToolCall;
  readonly options: DispatchOptions;
  /** What the ids of its pauses start with. */
  readonly idPrefix?: string;
}

/** What a resume value says to one call. `id` is that of the call or step that it names, if any. */
interface Reading {
  id?: string;
  decision?: Decision;
  problems?: string;
}

/** The calls of one attempt at a graph's task. A `ToolNode` runs all calls of a reply in one. */
const tasks = new WeakMap<object, Promise<unknown>[]>();

/** Dispatches a call under its key, and turns a pause into an interrupt where the graph has them. */
export async function dispatchOrInterrupt(
  { view, call, options, idPrefix = '' }: Delivery,
  config: RunConfig,
): Promise<ToolResult> {
  const { interrupt, configurable } = config;
  if (!interrupt || !configurable?.__pregel_checkpointer) {
    return dispatchOne(denyingInnerPauses(view, call), call, options);
  }
  const { id, decision, problems } = readDecision(call.id!, idPrefix, config);
  const answering =
    decision === undefined
      ? dispatchOne(view, call, options)
      : resumeOne(view, call, decision, options, id);
  const running = tasks.get(config.config ?? config) ?? [];
  tasks.set(config.config ?? config, running);
  running.push(answering);
  const result = await answering;
  if (result.status !== 'pending') return result;

  // An interrupt ends the task, which would abort the calls that are still running in it.
  await Promise.allSettled(running);
  const { status: _status, text: _text, ran: _ran, ...pause } = result;
  const value: LangChainPause = {
    ...pause,
    id: idPrefix + (stepIdOf(pause) ?? pause.id),
    callId: pause.id,
    ...(problems && { problems }),
  };
  // `interrupt()` returns once for each value that the task has been resumed with, and then throws.
  for (;;) interrupt(value);
}

/** The id to decide under, if the pause is that of a call inside the pending one, as in a script. */
const stepIdOf = ({ approval, question, external }: Pause) =>
  (approval ?? question ?? external)?.id;

/**
 * Ends a call's pause, or that of its step with this `id`. A decision on a pause that the journal
 * does not know releases nothing.
 */
async function resumeOne(
  dispatcher: Dispatcher,
  call: ToolCall,
  decision: Decision,
  options: DispatchOptions,
  id = call.id!,
): Promise<ToolResult> {
  try {
    return await dispatchOne(dispatcher, call, { ...options, decisions: { [id]: decision } });
  } catch (error) {
    if (id !== call.id) return showAgain(dispatcher, call, options);
    // The call may need no decision after all. A fault of another kind is thrown again here.
    const approve = () => Promise.reject(unknownPause(error));
    return dispatchOne(dispatcher.with({ approve }), call, options);
  }
}

/** Shows a call's pause again. Without its record it does not start anew, since its steps have run. */
async function showAgain(dispatcher: Dispatcher, call: ToolCall, options: DispatchOptions) {
  try {
    return await dispatchOne(dispatcher, call, { ...options, decisions: {} });
  } catch (error) {
    dispatcher.reportError(unknownPause(error).cause, call);
    const text = `The call was paused halfway, and its record is gone. ${UNKNOWN_OUTCOME}`;
    return failure(call.id!, call.name, 'internal_error', text);
  }
}

function unknownPause(cause: unknown): Refusal {
  const fix =
    'A decision came for a call that is not paused in the journal. Give all processes one ' +
    'journal, and resume with the idempotencyKey and the messages that the call paused with.';
  return new Refusal(
    'denied',
    'The call did not run, because there is no record that the user was asked about it. ' +
      'If it is still wanted, send it again.',
    { retryable: true, cause: new Error(fix, { cause }) },
  );
}

/** A `mapError` for a tool or hook that called `interrupt()` itself. */
export function explainOwnInterrupt(dispatcher: Dispatcher) {
  return (error: unknown, { callId, tool }: ToolContext): string | undefined => {
    if (!isInterrupt(error)) return undefined;
    const fix =
      `${tool.name} called interrupt(), but resuming it would run its first half twice. Declare ` +
      '"ask" or "approval" on the tool, and give langChainTools an idempotencyKey.';
    dispatcher.reportError(new Error(fix, { cause: error }), { id: callId, name: tool.name });
    return 'The tool stopped partway, because it tried to pause with interrupt(), which it cannot.';
  };
}

/**
 * Reads the task's latest resume value without taking it. `interrupt()` would take it, and the
 * position, from another tool of the task that has an interrupt of its own.
 */
function readDecision(id: string, idPrefix: string, config: RunConfig): Reading {
  const {
    resume = [],
    nullResume,
    currentTaskInput,
  } = config.configurable?.__pregel_scratchpad ?? {};
  const latest = nullResume ?? resume.at(-1);
  if (latest === undefined) return {};
  const callIds = replyOf(config)?.tool_calls?.map((call) => call.id) ?? [id];
  const byId = isRecord(latest) ? latest : {};
  const keyFor = (callId: string | undefined) =>
    Object.keys(byId).findLast((key) => `${key}/`.startsWith(`${idPrefix}${callId}/`));
  const own = keyFor(id);
  if (own !== undefined) return { id: own.slice(idPrefix.length), ...checked(byId[own]) };
  if (callIds.some(keyFor)) return {};

  const isAloneInTask = callIds.length === 1 || currentTaskInput?.lg_tool_call !== undefined;
  if (isAloneInTask) return checked(latest);
  return {
    problems: `Several calls share this task. Resume with { "${idPrefix}${id}": decision }.`,
  };
}

/** Checks the form of a decision, since a resume value often comes straight from a request's body. */
function checked(value: unknown): Reading {
  if (typeof value === 'boolean') return { decision: value };
  const [[form, content] = [], ...others] = isRecord(value) ? Object.entries(value) : [];
  const isValid = ['deny', 'error'].includes(form!)
    ? typeof content === 'string'
    : ['arguments', 'answer', 'result'].includes(form!);
  if (isValid && others.length === 0) return { decision: value as Decision };
  return {
    problems:
      'A decision is true, false, { deny }, { arguments }, { answer }, { result } or { error }, ' +
      'under the id of the pause that is waiting.',
  };
}

/** Tells an interrupt by its name, as LangGraph does, since a program may hold two copies of the class. */
export function isInterrupt(error: unknown): boolean {
  const name = (error as Error | undefined)?.name;
  return name === 'GraphInterrupt' || name === 'NodeInterrupt';
}
