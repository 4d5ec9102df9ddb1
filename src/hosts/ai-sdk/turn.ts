import type {
  convertToModelMessages,
  ModelMessage,
  PrepareStepFunction,
  streamText,
  Tool,
  ToolSet,
  UIMessage,
} from 'ai';
import { imageLimitsOf, UNKNOWN_OUTCOME, wrongArgument } from '../../extend';
import type { Dispatcher } from '../../index';
import { hostOptionsOf, isWrite } from '../hosted-call';
import { asking, withOwnApproval } from './approval';
import {
  areUIMessages,
  callsIn,
  isNo,
  keepingIgnoredCalls,
  keyAfter,
  type PastCall,
  unansweredIn,
  withOutputs,
} from './history';
import { sdk } from './host';
import { isMarked, LOST_STREAM, type ModelOutput, modelOutputOf, toModelOutput } from './output';
import { watched } from './reply';
import { type AiSdkOptions, clientOutput, clientTool, isClientTool, toolsOf } from './tools';
import { HELD, TurnCalls } from './turn-calls';

type AllTools<Own extends ToolSet> = Record<string, Tool<unknown, unknown>> & Own;
type NoTools = Record<never, never>;
type Conversion = NonNullable<Parameters<typeof convertToModelMessages>[1]>;

/** Version 6 of the SDK has no such setting, and ignores it. */
type ToolApproval<Tools extends ToolSet> = Parameters<typeof streamText<Tools>>[0] extends {
  toolApproval?: infer Setting;
}
  ? NonNullable<Setting>
  : unknown;

/**
 * The options of `streamText` or `generateText` for one request. Spread them, and override none.
 * A `ToolLoopAgent` takes `messages` and `abortSignal` in its call, and the rest in its constructor.
 */
export interface AiSdkTurn<Own extends ToolSet = NoTools> {
  messages: ModelMessage[];
  tools: AllTools<Own>;
  toolApproval: ToolApproval<AllTools<Own>>;
  prepareStep: PrepareStepFunction<AllTools<Own>>;
  abortSignal?: AbortSignal;
}

/** The options of `aiSdkTurn`. */
export interface AiSdkTurnOptions<State = unknown, Own extends ToolSet = NoTools>
  extends AiSdkOptions<State>, Pick<Conversion, 'convertDataPart'> {
  /**
   * The chat so far: the UI messages from `useChat`, or model messages. The latter have lost any
   * approval that the user ignored, which then stays open until it expires, and a client's result
   * in them is checked against the tool's `output` only if it is JSON.
   */
  messages: readonly UIMessage[] | readonly ModelMessage[];
  /** Names the chat, and is the same for all of its requests. */
  conversationId: string;
  /**
   * The id of the user's last message, the same if the request is retried. UI messages have it. An
   * edited message that keeps its id is the same turn.
   */
  turn?: string;
  /** The program's own tools, to offer beside the dispatcher's. They are not ordered or recorded. */
  tools?: Own;
  /** The program's own rules. They can add a question or a denial, but lift no pause of toolbind's. */
  toolApproval?: NoInfer<AiSdkTurn<Own>['toolApproval']>;
  /** The program's own. It may change the model and the messages. */
  prepareStep?: NoInfer<AiSdkTurn<Own>['prepareStep']>;
  /** Also ends the wait for a call that an earlier request is still running. */
  abortSignal?: AbortSignal;
  /** Lets the user's yes lift a hold that `authorize` made with `{ ask }`. Default: false. */
  clientApproves?: boolean;
  /** Finds the pauses that toolbind 0.2 left under this key. Default: the `conversationId`. */
  idempotencyKey?: string;
}

/**
 * Prepares one request of a chat. A write runs once however often the request is retried, a decision
 * is final, and calls that earlier requests left open get their results. Those results reach the
 * model, but neither `responseMessages` nor the browser, so each later request settles them again.
 *
 * @example streamText({ model, ...(await aiSdkTurn(dispatcher, { messages, conversationId, state })) })
 */
export async function aiSdkTurn<State = unknown, Own extends ToolSet = NoTools>(
  dispatcher: Dispatcher<State>,
  options: AiSdkTurnOptions<NoInfer<State>, Own>,
): Promise<AiSdkTurn<Own>> {
  checkOptions(options);
  const { abortSignal, prepareStep, convertDataPart, clientApproves } = options;
  const turn = turnOf(options);
  const view: Dispatcher = dispatcher.forTurn(turn);
  const ours = toolsOf(view, options, (call, _messages, more) => calls.run(call, more));
  const isOurs = (name: string) => Object.hasOwn(ours, name);
  const sent = options.messages;
  const given = { ...hostOptionsOf(options), signal: abortSignal };
  const ofChat = {
    ...given,
    unansweredTurns: areUIMessages(sent) ? unansweredIn(sent, isOurs) : [],
  };
  const calls: TurnCalls = new TurnCalls(view, turn, ofChat, clientApproves === true, isOurs);

  for (const [name, tool] of Object.entries(ours)) {
    if (options.tools && Object.hasOwn(options.tools, name)) {
      throw new TypeError(`"${name}" is both in "tools" and a tool of the dispatcher. Rename one.`);
    }
    ours[name] = isClientTool(view, name)
      ? clientTool(view, name, tool, given, (input) => calls.refusalOfHandover(name, input))
      : { ...tool, ...asking(name, calls.ask) };
  }
  const tools = { ...ours, ...options.tools } as AllTools<Own>;

  const conversion = { tools, convertDataPart };
  const history = areUIMessages(sent)
    ? await sdk().convertToModelMessages(keepingIgnoredCalls(sent, isOurs), conversion)
    : sent;
  return {
    messages: await withOpenCallsEnded(history, calls, view, options),
    tools,
    toolApproval: withOwnApproval(
      tools,
      options.toolApproval ?? {},
    ) as AiSdkTurn<Own>['toolApproval'],
    async prepareStep(step) {
      const own = await prepareStep?.(step);
      return { ...own, model: watched(own?.model ?? step.model, calls) };
    },
    ...(abortSignal && { abortSignal }),
  };
}

function checkOptions(options: Pick<AiSdkTurnOptions, 'messages' | 'conversationId'>): void {
  const { messages, conversationId } = options ?? {};
  const isMessage = (message: unknown) => typeof message === 'object' && message !== null;
  if (!Array.isArray(messages) || !messages.every(isMessage)) {
    throw wrongArgument('aiSdkTurn() needs "messages", the array of the chat so far', messages);
  }
  if (typeof conversationId !== 'string' || conversationId === '') {
    throw wrongArgument('aiSdkTurn() needs a "conversationId", the id of the chat', conversationId);
  }
}

/** The id of the user's last message. A `turn` that names a reply, as after a decision, is ignored. */
function turnOf({ messages, turn }: Pick<AiSdkTurnOptions, 'messages' | 'turn'>): string {
  const named = areUIMessages(messages) ? messages : [];
  const isOfReply = named.some(({ id, role }) => id === turn && role !== 'user');
  const id = (!isOfReply && turn) || named.findLast(({ role }) => role === 'user')?.id;
  if (typeof id === 'string' && id !== '') return id;
  throw wrongArgument('aiSdkTurn() needs "turn", the id of the user\'s last message', id);
}

/** Gives every call that has no true result one, apart from those that the SDK is about to run. */
async function withOpenCallsEnded(
  messages: readonly ModelMessage[],
  calls: TurnCalls,
  dispatcher: Dispatcher,
  options: AiSdkOptions & { conversationId: string },
): Promise<ModelMessage[]> {
  const chat = options.idempotencyKey ?? options.conversationId;
  const keyed = (past: PastCall) => ({
    ...past,
    key: past.stamp?.key ?? keyAfter(chat, messages.slice(0, past.reply), past.call),
  });

  async function outputFor(past: PastCall): Promise<ModelOutput | undefined> {
    const { call, stamp, decision, output, isOfLastReply } = past;
    const isOffered = calls.isOurs(call.name);
    if (!stamp && !isOffered) return output || isOfLastReply ? undefined : NO_RESULT;
    if (output && !isProvisional(past)) {
      const made = closedEarlier.has(past) && (await calls.madeInPlaceOf(keyed(past)));
      return made ? modelOutputOf(made, imageLimitsOf(options)) : reconverted(past, dispatcher);
    }
    if (isOfLastReply && isOffered && !output && decision && !isNo(decision)) {
      if (!isClientTool(dispatcher, call.name)) return void calls.approved.push(keyed(past));
    }
    // The SDK's client can put a reply into an older message, which then outlives a regeneration.
    const isStray = !past.isOfLastTurn && stamp?.turn === calls.turn;
    const result = await (isStray ? calls.apart() : calls).close(keyed(past));
    if (result) return modelOutputOf(result, imageLimitsOf(options));
    // The SDK answers a no to the last reply itself, and so tells the browser.
    const reason = (decision as { deny: string }).deny || undefined;
    return output || isOfLastReply ? undefined : { type: 'execution-denied', reason };
  }

  const outputs = new Map<PastCall, ModelOutput>();
  const all = callsIn(messages);
  const closedEarlier = closedBehindPauses(all, dispatcher);
  for (const past of all) {
    if (!past.isOfLastTurn) calls.lookBackOn(past);
    else if (past.output && !isProvisional(past)) calls.goOnFrom(past);
  }
  // Calls that were cut short are closed from the last, or a request that is still at work could go past one.
  const isCutShort = (past: PastCall) => !past.approvalId && (!past.output || isProvisional(past));
  for (const past of [
    ...all.filter(isCutShort).reverse(),
    ...all.filter((each) => !isCutShort(each)),
  ]) {
    const output = await outputFor(past);
    if (output) outputs.set(past, output);
  }
  return withOutputs(messages, outputs);
}

/** The writes of earlier turns that were closed behind a pause. The text that says so may be masked. */
function closedBehindPauses(all: readonly PastCall[], dispatcher: Dispatcher): Set<PastCall> {
  const closed = new Set<PastCall>();
  let pausedReply: number | undefined;
  for (const past of all.filter(({ stamp, isOfLastTurn }) => stamp && !isOfLastTurn)) {
    const { call, reply, approvalId, output } = past;
    if (approvalId !== undefined || isClientTool(dispatcher, call.name)) pausedReply = reply;
    else if (reply === pausedReply && output?.type.startsWith('error') && isWrite(dispatcher, call))
      closed.add(past);
  }
  return closed;
}

/** For a tool that is not toolbind's. Without a result, the SDK would refuse every later message. */
const NO_RESULT = {
  type: 'error-text',
  value: `The call has no result. ${UNKNOWN_OUTCOME}`,
} as const;

/** Whether the call's record may know better: of a no that came second, a hold or a lost stream. */
function isProvisional({ output, decision }: PastCall): boolean {
  if (output?.type === 'execution-denied') return isNo(decision);
  if (output?.type === 'json') return isMarked(output.value, 'toolbindProgress');
  if (output?.type !== 'error-text' || typeof output.value !== 'string') return false;
  return output.value.endsWith(HELD) || output.value === LOST_STREAM;
}

/** The model's form of an output that was converted without the tools, and so is still a browser's. */
async function reconverted({ call, output }: PastCall, dispatcher: Dispatcher) {
  if (output?.type !== 'json') return undefined;
  if (isClientTool(dispatcher, call.name)) return clientOutput(dispatcher, call, output.value);
  return isMarked(output.value) ? toModelOutput({ output: output.value }) : undefined;
}
