import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { ModelMessage, Schema, Tool } from 'ai';
import {
  defineTools,
  failure,
  generatedId,
  imageLimitsOf,
  type ImageOptions,
  render,
  resultText,
} from '../../extend';
import {
  type DescribeOptions,
  type Dispatcher,
  type DispatchOptions,
  type Progress,
  Refusal,
  type ToolCall,
  type ToolResult,
} from '../../index';
import {
  closePause,
  denyingInnerPauses,
  dispatchOne,
  type HostOptions,
  hostOptionsOf,
  keyOf,
  mayPause,
  wholeValueOf,
} from '../hosted-call';
import { callsIn, keyAfter } from './history';
import { sdk } from './host';
import {
  errorMessageFor,
  type ModelOutput,
  outputOf,
  toModelOutput,
  unsentImageIn,
} from './output';

/** The options of `aiSdkTools`, which `aiSdkTurn` takes too. */
export interface AiSdkOptions<State = unknown>
  extends HostOptions<State>, ImageOptions, Pick<DescribeOptions, 'onSkip'> {
  /**
   * Streams what tools report as preliminary results, `{ toolbindProgress }`. The SDK then sends
   * each final output twice, the first time as preliminary. Default: false.
   */
  streamProgress?: boolean;
}

type SdkTool = Tool<unknown, unknown>;
type Messages = readonly ModelMessage[];

/** Answers a call that the SDK makes after these messages. The result is never pending. */
type Run = (call: ToolCall, messages: Messages, more: DispatchOptions) => Promise<ToolResult>;

/**
 * A dispatcher's tools, as the `tools` of `generateText`, `streamText` or an agent. For a chat, and
 * for tools that pause, use `aiSdkTurn`. Without a `conversationId` or an `idempotencyKey`, calls
 * keep their order only within one run.
 *
 * @example generateText({ model, prompt, tools: aiSdkTools(dispatcher) })
 */
export function aiSdkTools<State = unknown>(
  dispatcher: Dispatcher<State>,
  options: AiSdkOptions<NoInfer<State>> = {},
): Record<string, SdkTool> {
  const host = hostOptionsOf(options);
  const placeOf = placesOf(host);
  const isLeftToApprove = dispatcher.hasHook('approve');
  const tools = toolsOf(dispatcher, options, async (call, messages, more) => {
    const given = { ...host, ...more, ...placeOf(call, messages) };
    // A pause that nothing declares, such as a hold or one behind `call_tool`, shows only now.
    const approve = ({ name }: { name: string }) =>
      void (isLeftToApprove || dispatcher.reportError(needsTurn(name), call));
    const view = denyingInnerPauses(dispatcher, call).with({ approve });
    return closePause(dispatcher, call, await dispatchOne(view, call, given), given);
  });
  for (const name of Object.keys(tools)) {
    const pauses = !isLeftToApprove && mayPause(dispatcher, { name });
    if (pauses || isClientTool(dispatcher, name)) throw needsTurn(name);
  }
  return tools;
}

const needsTurn = (name: string) =>
  new TypeError(
    `"${name}" pauses, which needs aiSdkTurn in place of aiSdkTools and aiSdkApproval. Write ` +
      'streamText({ model, ...(await aiSdkTurn(dispatcher, { messages, conversationId, turn })) }).',
  );

/** Gives the conversation and the key under which `aiSdkTools` orders and journals a call. */
function placesOf({ conversationId, idempotencyKey: chat }: HostOptions) {
  const runOf = runIds();
  return (call: ToolCall, messages: Messages) => {
    // The program's own `toolApproval` may have asked, so that the call is one of the messages'.
    const answered = callsIn(messages).filter(
      ({ isOfLastReply, decision, output }) => isOfLastReply && decision && !output,
    );
    const own = answered.find((past) => past.call.id === call.id);
    if (chat !== undefined) {
      const idempotencyKey = keyAfter(chat, messages.slice(0, own?.reply), call);
      return { conversationId: conversationId ?? chat, idempotencyKey };
    }
    // Two chats may have equal messages. Only an approval has an id that tells them apart.
    return {
      conversationId: conversationId ?? runOf(messages, own && answered[0]!.approvalId),
      idempotencyKey: own && keyOf([own.approvalId], call),
    };
  };
}

/** The run of each step, by its messages. All sets of tools share it, since a step may call several. */
const bySteps = new WeakMap<object, string>();

/**
 * Names the run that a call belongs to, which the SDK does not tell a tool. The calls of one step
 * get the same array of messages, and the steps of one run end in the same user message.
 * A run that starts with approved calls is given its `name`, so that a repeat of it has the same.
 */
function runIds(): (messages: Messages, name?: string) => string {
  const byPrompts = new WeakMap<object, string>();
  return (messages, name) => {
    const prompt = messages.findLast(({ role }) => role === 'user') ?? messages[0] ?? messages;
    const known = name === undefined ? (bySteps.get(messages) ?? byPrompts.get(prompt)) : undefined;
    const id = known ?? generatedId(name ?? randomUUID());
    bySteps.set(messages, id);
    byPrompts.set(prompt, id);
    return id;
  };
}

/** The SDK's form of each of a dispatcher's tools. */
export function toolsOf(
  dispatcher: Dispatcher,
  options: AiSdkOptions,
  run: Run,
): Record<string, SdkTool> {
  const images = imageLimitsOf(options);

  async function execute(
    name: string,
    input: unknown,
    step: { toolCallId: string; messages: ModelMessage[]; abortSignal?: AbortSignal },
    report?: (update: Progress) => void,
  ): Promise<unknown> {
    const call = { id: step.toolCallId, name, arguments: input };
    const more: DispatchOptions = { signal: step.abortSignal };
    if (report) {
      more.onProgress = (update) => {
        const { progress, total, message } = update;
        report({ progress, total, message });
        return options.onProgress?.(update);
      };
    }
    // The SDK would show the program's mistake to the model and the browser, and to nobody else.
    const result = await run(call, step.messages, more).catch((error: unknown) => {
      dispatcher.reportError(error, { id: call.id, name });
      return failure(call.id, name, 'internal_error', 'The call failed with an internal error.');
    });
    if (result.status === 'error') {
      throw new Error(errorMessageFor(resultText(result)), { cause: result.error });
    }
    const unsent = options.imagesFor === undefined && unsentImageIn(result);
    if (unsent) dispatcher.reportError(unsent, call);
    return outputOf(result, images, wholeValueOf(call, result, dispatcher));
  }

  const infos = dispatcher.registry.toolInfos();
  const definitions = defineTools(infos, { name: 'the AI SDK' }, { onSkip: options.onSkip });
  const tools = definitions.map(({ heading: { name, description }, schema }) => {
    const tool: SdkTool = {
      description,
      // Without a `validate` function the SDK checks nothing, and leaves that to the dispatcher.
      inputSchema: sdk().jsonSchema(schema),
      execute: (input, step) =>
        options.streamProgress
          ? withProgress((report) => execute(name, input, step, report))
          : execute(name, input, step),
      toModelOutput,
    };
    return [name, tool] as const;
  });
  return Object.fromEntries(tools);
}

/**
 * Runs a call as the stream that the SDK turns into preliminary results: its progress, and last its
 * output. A slow reader gets only the latest update.
 */
async function* withProgress(
  run: (report: (update: Progress) => void) => Promise<unknown>,
): AsyncGenerator<unknown> {
  const changes = new EventEmitter();
  let latest: Progress | undefined;
  let hasEnded = false;
  const output = run((update) => {
    latest = update;
    changes.emit('change');
  });
  const end = () => {
    hasEnded = true;
    changes.emit('change');
  };
  output.then(end, end);

  while (latest || !hasEnded) {
    const update = latest;
    latest = undefined;
    if (update) yield { toolbindProgress: update };
    else await once(changes, 'change');
  }
  yield await output;
}

/**
 * Whether the SDK may leave a tool to the client. It hands such a call over as soon as it is read,
 * so a tool that must first wait for a person is not one.
 */
export function isClientTool({ registry }: Dispatcher, name: string): boolean {
  const tool = registry.find(name)?.tool();
  return tool?.external === true && !tool.approval && !tool.ask;
}

/** A tool without `execute`. Its calls are checked on the way out, and its results on the way in. */
export function clientTool(
  dispatcher: Dispatcher,
  name: string,
  { description, inputSchema }: SdkTool,
  { state, resolve, conversationId }: HostOptions,
  refusalOf: (input: unknown) => string | undefined,
): SdkTool {
  // Only a call that fails here is kept from the browser.
  async function validate(input: unknown) {
    const refuse = (text: string, cause?: unknown) =>
      ({ success: false, error: new Error(text, { cause }) }) as const;
    const refusal = refusalOf(input);
    if (refusal) return refuse(refusal);
    const call = { name, arguments: input };
    const result = await dispatcher.inspect(call, { state, resolve, conversationId });
    if (result?.status === 'error') return refuse(result.text, result.error);
    if (result?.status !== 'pending') return { success: true, value: input } as const;
    if (result.external) return { success: true, value: result.external.arguments } as const;
    return refuse('The call did not run. It needs approval, and nobody can give it here.');
  }

  return {
    description,
    inputSchema: sdk().jsonSchema((inputSchema as Schema).jsonSchema, { validate }),
    outputSchema: sdk().jsonSchema({}),
    toModelOutput: ({ toolCallId: id, input, output }) =>
      clientOutput(dispatcher, { id, name, arguments: input }, output),
  };
}

/** What the model reads of a client's result. */
export async function clientOutput(
  dispatcher: Dispatcher,
  call: ToolCall,
  output: unknown,
): Promise<ModelOutput> {
  const { checkOutput, toModel } = dispatcher.registry.find(call.name)!.tool();
  const { limits } = dispatcher;
  try {
    const value = checkOutput ? await checkOutput(output, limits) : output;
    const rendered = render(toModel ? toModel(value) : value, limits);
    if ('error' in rendered) return { type: 'error-text', value: rendered.error };
    return { type: 'text', value: rendered.text.trim() ? rendered.text : '(no output)' };
  } catch (error) {
    if (!(error instanceof Refusal)) dispatcher.reportError(error, call);
    const value = 'The client ran the call, but its result was not as declared.';
    return { type: 'error-text', value };
  }
}
