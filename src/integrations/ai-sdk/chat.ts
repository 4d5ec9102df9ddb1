import type { ModelMessage } from 'ai';
import type { Pause, PausedCall } from '../../core/pause';
import { Refusal } from '../../core/refusal';
import type { ToolCall } from '../../core/tool-call';
import { ExecutionMode } from '../../core/tool-info';
import type { ToolResult } from '../../core/tool-result';
import type { Dispatcher } from '../../dispatch/dispatcher';
import type { DispatchOptions } from '../../dispatch/options';
import {
  denyingInnerPauses,
  dispatchOne,
  type HostOptions,
  keyOf,
  mayPause,
  resumeOne,
  toolBehind,
} from '../hosted-call';
import { type Consent, consentTo, turnOf } from './history';
import { runIds } from './run-ids';

type Messages = readonly ModelMessage[];

/** The id of each step's first write. The calls of one step get one array of messages. */
const firstWrites = new WeakMap<Messages, string | undefined>();

/** Takes the SDK's calls to a dispatcher, in the two steps that the SDK has: ask, then run. */
export class Chat {
  readonly #runOf = runIds();

  constructor(
    private readonly dispatcher: Dispatcher,
    private readonly options: HostOptions,
  ) {}

  /** What the SDK should ask the user about a call. Nothing if `approve` is there to decide. */
  async ask(call: ToolCall, messages: Messages): Promise<Pause | undefined> {
    const { dispatcher } = this;
    // The SDK asks again just before it runs an approved call. The user sees nothing of that, so it
    // must not record a new pause.
    if (consentTo(call, messages)) return {};
    const isWrite = toolBehind(dispatcher, call)?.info.executionMode !== ExecutionMode.Parallel;
    if (isWrite && !firstWrites.has(messages)) firstWrites.set(messages, call.id);
    const afterWrite = firstWrites.has(messages) && firstWrites.get(messages) !== call.id;
    if (!mayPause(dispatcher, call)) return undefined;

    const { state, resolve } = this.options;
    const place = this.#placeOf(call, messages);
    const result = await dispatcher.inspect(call, { state, resolve, ...place, afterWrite });
    if (result?.status !== 'pending' || result.external) return undefined;
    const { approval, question } = result;
    if (this.options.idempotencyKey === undefined && showsMore(result)) return undefined;
    return question ? { question } : { approval };
  }

  /**
   * Runs a call. That the SDK calls this does not mean that the user approved: its `toolApproval`
   * setting can skip the question. So the approval is looked for in the messages.
   */
  async run(call: ToolCall, messages: Messages, more: DispatchOptions): Promise<ToolResult> {
    const dispatcher = denyingInnerPauses(this.dispatcher, call);
    const consent = consentTo(call, messages);
    const options = { ...this.options, ...more, ...this.#placeOf(call, messages) };
    if (this.options.idempotencyKey === undefined) {
      const approve = (paused: PausedCall) => decideWithoutKey(paused, consent);
      return dispatchOne(dispatcher.with({ approve }), call, options);
    }
    if (!consent || !mayPause(dispatcher, call)) return dispatchOne(dispatcher, call, options);

    const result = await resumeOne(dispatcher, call, consent.decision, options);
    // The SDK asks once for each call. The yes that came with an answer covers the arguments too.
    const isCovered =
      result.status === 'pending' && result.approval && !result.problems && !showsMore(result);
    return isCovered ? resumeOne(dispatcher, call, true, options) : result;
  }

  /** The conversation and the key under which a call is ordered and journalled. */
  #placeOf(call: ToolCall, messages: Messages) {
    const { conversationId, idempotencyKey: chat } = this.options;
    const consent = consentTo(call, messages);
    if (chat !== undefined) {
      return {
        conversationId: conversationId ?? chat,
        idempotencyKey: keyOf([chat, turnOf(consent?.before ?? messages)], call),
      };
    }
    // Two chats may have equal messages. Only an approval has an id that tells them apart.
    return {
      conversationId: conversationId ?? this.#runOf(messages, consent?.replyId),
      idempotencyKey: consent && keyOf([consent.approvalId], call),
    };
  }
}

/** Whether a pause shows more than the call, so that only a journal can tell what a yes covers. */
function showsMore({ approval, question }: Pause): boolean {
  return question !== undefined || approval?.preview !== undefined;
}

function decideWithoutKey(paused: PausedCall, consent: Consent | undefined) {
  if (!showsMore(paused)) return paused.approval && consent?.decision;
  const fix =
    `${paused.name} has a preview or a question, which must be remembered while the user is ` +
    'asked. Write aiSdkTools(dispatcher, { idempotencyKey: chatId }).';
  const needs = paused.question ? `an answer to "${paused.question.message}"` : 'approval';
  throw new Refusal('denied', `The call did not run. It needs ${needs}, and nobody can be asked.`, {
    cause: new Error(fix),
  });
}
