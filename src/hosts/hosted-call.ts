// What the AI SDK's and LangChain's adapters share: both hand a dispatcher one call at a time.
import { createHash } from 'node:crypto';
import { canonicalJson, failure, render, resultId, type Tool, toPlain } from '../extend';
import {
  type Dispatcher,
  type DispatchOptions,
  ExecutionMode,
  Refusal,
  type ToolCall,
  type ToolResult,
} from '../index';

/** What applies to every call that an agent framework makes to a set of tools. */
export interface HostOptions<State = unknown> extends Pick<
  DispatchOptions<State>,
  'state' | 'resolve' | 'onProgress' | 'onEvent' | 'conversationId'
> {
  /**
   * Names the chat, and is the same for all of its requests. A call that the framework delivers
   * again gets its recorded result if its id, name and arguments, the text of the user's messages
   * and the ids of the calls since are all the same. A model that is asked again gives new ids, so
   * only `aiSdkTurn` and `langChainTurns` know its writes.
   */
  idempotencyKey?: string;
}

/** A message, as far as it tells one turn from another: what the user said, or the calls made. */
export type TurnMark = { said: string } | { callIds: readonly unknown[] };

/** Picks what `dispatch` takes from an adapter's options. */
export function hostOptionsOf<State>(options: HostOptions<State>): HostOptions {
  const { state, resolve, onProgress, onEvent, conversationId, idempotencyKey } = options;
  if (idempotencyKey !== undefined && (typeof idempotencyKey !== 'string' || !idempotencyKey)) {
    throw new TypeError(
      "idempotencyKey must be a string that is not empty, such as the chat's id.",
    );
  }
  return { state, resolve, onProgress, onEvent, conversationId, idempotencyKey };
}

/**
 * Names the point in a chat that follows these messages. Some servers count call ids from zero in
 * each reply, so an id alone does not name a call. Results, the model's text and the calls of older
 * turns are left out, since applications prune and rewrite those.
 */
export function turnAfter(marks: readonly TurnMark[]): unknown {
  const lastSaid = marks.findLastIndex((mark) => 'said' in mark);
  return [
    marks.flatMap((mark) => ('said' in mark ? mark.said : [])),
    marks.slice(lastSaid + 1).flatMap((mark) => ('callIds' in mark ? mark.callIds : [])),
  ];
}

/** The `idempotencyKey` of one call. Journals store it, so its recipe must not change. */
export function keyOf(place: readonly unknown[], { id, name, ...call }: ToolCall): string {
  const identity = canonicalJson([place, id, name, call.arguments, call.error?.code]);
  return createHash('sha256').update(identity).digest('hex');
}

/** The tool that a call would run, also through a stand-in such as `call_tool`. */
export function toolBehind(dispatcher: Dispatcher, call: ToolCall): Tool | undefined {
  return dispatcher.runnable.find(dispatcher.unwrap(call).name)?.tool();
}

/** A call that names no tool counts as a write. */
export function isWrite(dispatcher: Dispatcher, call: ToolCall): boolean {
  return toolBehind(dispatcher, call)?.info.executionMode !== ExecutionMode.Parallel;
}

/** Whether the call's tool declares a question, an approval or a run in the client. */
export function mayPause(dispatcher: Dispatcher, call: ToolCall): boolean {
  const tool = toolBehind(dispatcher, call);
  return Boolean(tool?.approval || tool?.ask || tool?.external);
}

/**
 * For a framework that cannot pause a tool once it runs: denies any call inside `call` that needs a
 * decision. The tool hears of that, and so can tell what it had done by then.
 */
export function denyingInnerPauses(dispatcher: Dispatcher, call: ToolCall): Dispatcher {
  return dispatcher.with({
    approve(_paused, { callId }) {
      const isOwn = callId === resultId(call, 0);
      // A pause for the client is refused before it is recorded, or it would count as handed over.
      if (isOwn && !toolBehind(dispatcher, call)?.external) return undefined;
      const why = isOwn
        ? 'It runs in the client, which cannot be reached from here.'
        : 'It needs the user, who cannot be asked here about a call made inside another.';
      throw new Refusal('denied', `The call did not run. ${why}`);
    },
  });
}

/** Frameworks call tools one by one, so each call is a batch, and a conversation keeps the order. */
export async function dispatchOne(
  dispatcher: Dispatcher,
  call: ToolCall,
  options: DispatchOptions,
): Promise<ToolResult> {
  const [result] = await dispatcher.dispatch([call], options);
  return result!;
}

/** What the model reads of a pause that the framework cannot carry. */
function withoutPause(result: ToolResult): ToolResult {
  if (result.status !== 'pending') return result;
  const { id, name, problems, question } = result;
  const deny = (why: string) => failure(id, name, 'denied', `The call did not run. ${why}`);
  if (problems) return deny(`The decision on it was not valid. ${problems}`);
  if (question)
    return deny(`It needs an answer, and nobody can be asked here: ${question.message}`);
  return deny('It needs approval, and the user was not asked.');
}

/** Denies a call that is pending where it cannot pause. Its record is closed, so no yes can run it. */
export async function closePause(
  dispatcher: Dispatcher,
  call: ToolCall,
  result: ToolResult,
  options: DispatchOptions,
): Promise<ToolResult> {
  const { idempotencyKey } = options;
  if (result.status !== 'pending' || idempotencyKey === undefined) return withoutPause(result);
  const [closed] = await dispatcher.settle([call], { ...options, idempotencyKey });
  // Another request may have run it in the meantime.
  return closed!.ran === false ? withoutPause(result) : closed!;
}

/**
 * The JSON form of the value behind a `toModel` text, for a screen. Middleware that redacts a text
 * may leave the value as it was, so there is none unless the value still gives that very text.
 */
export function wholeValueOf(call: ToolCall, result: ToolResult, dispatcher: Dispatcher): unknown {
  const toModel = toolBehind(dispatcher, call)?.toModel;
  if (!toModel || result.status !== 'ok') return undefined;
  try {
    const rendered = render(toModel(result.value), dispatcher.limits);
    return 'text' in rendered && rendered.text === result.text ? toPlain(result.value) : undefined;
  } catch {
    // The value is middleware's own or a journal's JSON form, which `toModel` was not written for.
    return undefined;
  }
}

/** How many `unansweredTurns` a host passes. Each costs a write a round trip, and a model rarely goes back further. */
export const MOST_UNANSWERED = 5;

/**
 * Whether the key of a write with this error belongs in `doubtfulKeys`. A history does not say if an
 * error was `retryable`. But a model that has read the question whether it wants one more is in no doubt.
 */
export const isDoubtful = (errorText: unknown) =>
  typeof errorText !== 'string' || !errorText.includes('Repeat it only if');
