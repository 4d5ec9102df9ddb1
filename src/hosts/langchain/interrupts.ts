// LangGraph resumes a task by running it again, and gives each `interrupt()` the resume value of the
// same position. The journal skips pauses that are over, so positions would not match, and a yes
// could reach another call. Therefore only the latest value counts, and the journal knows the rest.
import { isRecord } from '../../extend';
import {
  type Decision,
  type Dispatcher,
  type DispatchOptions,
  ExecutionMode,
  type Pause,
  type ToolCall,
  type ToolContext,
  type ToolResult,
} from '../../index';
import {
  denyingInnerPauses,
  dispatchOne,
  mayPause,
  resumeOne,
  stepIdOf,
  toolBehind,
} from '../hosted-call';
import { replyOf, type RunConfig } from './run-config';

/** The value of an interrupt. Resume with `{ [id]: decision }`. */
export interface LangChainPause extends Pause {
  /** The call's id. For a call inside a script, that call's own. */
  id: string;
  name: string;
  /** Why the last decision was not taken. */
  problems?: string;
}

/** One attempt at a graph's task. A `ToolNode` runs all calls of a reply in one. */
interface Task {
  readonly running: Promise<unknown>[];
  resumes?: unknown[] | 'cannot pause';
}

/** What a resume value says to one call. `id` is the key that it was under, if any. */
interface Reading {
  id?: string;
  decision?: Decision;
  problems?: string;
}

const tasks = new WeakMap<object, Task>();

/** Dispatches a call under its key, and turns a pause into an interrupt where the graph has them. */
export async function dispatchOrInterrupt(
  dispatcher: Dispatcher,
  call: ToolCall,
  options: DispatchOptions,
  config: RunConfig,
): Promise<ToolResult> {
  const task = tasks.get(config.config ?? config) ?? { running: [] };
  tasks.set(config.config ?? config, task);
  // Any write may make a step that pauses.
  const isWrite = toolBehind(dispatcher, call)?.info.executionMode === ExecutionMode.Sequential;
  const resumes =
    isWrite || mayPause(dispatcher, call) ? (task.resumes ??= readResumes(config)) : 'cannot pause';
  const { id, decision, problems }: Reading =
    resumes === 'cannot pause' ? {} : readDecision(resumes.at(-1), call.id!, config);

  const view = resumes === 'cannot pause' ? denyingInnerPauses(dispatcher, call) : dispatcher;
  const answering =
    decision === undefined
      ? dispatchOne(view, call, options)
      : resumeOne(view, call, decision, options, id);
  task.running.push(answering);
  const result = await answering;
  if (result.status !== 'pending' || resumes === 'cannot pause') return result;

  // An interrupt ends the task, which would abort the calls that are still running in it.
  await Promise.allSettled(task.running);
  const { status: _status, text: _text, ...pause } = result;
  config.interrupt!({
    ...pause,
    id: stepIdOf(pause) ?? pause.id,
    ...(problems && { problems }),
  } satisfies LangChainPause);
  return result;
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

/** All values that the task has been resumed with. `interrupt` throws once it has given them. */
function readResumes({ interrupt }: RunConfig): NonNullable<Task['resumes']> {
  if (!interrupt) return 'cannot pause';
  const resumes: unknown[] = [];
  try {
    for (;;) resumes.push(interrupt(undefined));
  } catch (error) {
    // Any other error says that the graph has no checkpointer.
    return isInterrupt(error) ? resumes : 'cannot pause';
  }
}

function readDecision(resume: unknown, id: string, config: RunConfig): Reading {
  if (resume === undefined) return {};
  const callIds = replyOf(config)?.tool_calls?.map((call) => call.id) ?? [id];
  const byId = isRecord(resume) ? resume : {};
  const keyFor = (callId: string) =>
    Object.keys(byId).findLast((key) => key === callId || key.startsWith(`${callId}/`));
  const own = keyFor(id);
  if (own !== undefined) return { id: own, ...checked(byId[own]) };
  if (callIds.some((other) => other && keyFor(other))) return {};

  const input = config.configurable?.__pregel_scratchpad?.currentTaskInput;
  const isAloneInTask = callIds.length === 1 || input?.lg_tool_call !== undefined;
  if (isAloneInTask) return checked(resume);
  return { problems: `Several calls share this task. Resume with { "${id}": decision }.` };
}

/** A resume value often comes straight from a request's body. */
function checked(value: unknown): Reading {
  if (typeof value === 'boolean') return { decision: value };
  const [[form, content] = [], ...others] = isRecord(value) ? Object.entries(value) : [];
  const isValid = ['deny', 'error'].includes(form!)
    ? typeof content === 'string'
    : ['arguments', 'answer', 'result'].includes(form!);
  if (isValid && others.length === 0) return { decision: value as Decision };
  return {
    problems:
      'A decision is true, false, { deny }, { arguments }, { answer }, { result } or { error }.',
  };
}

/** By name, as LangGraph itself tells them: a program may hold two copies of the class. */
function isInterrupt(error: unknown): boolean {
  const name = (error as Error | undefined)?.name;
  return name === 'GraphInterrupt' || name === 'NodeInterrupt';
}
