import { EventEmitter, once } from 'node:events';
import type { ModelMessage, Tool } from 'ai';
import { defineTools, imageLimitsOf, type ImageOptions, render, resultText } from '../../extend';
import {
  type DescribeOptions,
  type Dispatcher,
  type DispatchOptions,
  type JsonSchema,
  type Pause,
  type Progress,
  Refusal,
} from '../../index';
import { type HostOptions, hostOptionsOf, wholeValueOf, withoutPause } from '../hosted-call';
import { Chat } from './chat';
import { sdk } from './host';
import { errorMessageFor, forInstalledSdk, outputOf, toModelOutput, unsentImageIn } from './output';

export interface AiSdkOptions<State = unknown>
  extends HostOptions<State>, ImageOptions, Pick<DescribeOptions, 'onSkip'> {
  /**
   * Streams what tools report as preliminary results, `{ toolbindProgress }`. The SDK then sends
   * each final output twice, the first time as preliminary. Default: false.
   */
  streamProgress?: boolean;
}

/**
 * A dispatcher's tools, as the `tools` of `generateText`, `streamText` or an agent.
 *
 * @example generateText({ model, prompt, tools: aiSdkTools(dispatcher, { idempotencyKey: chatId }) })
 */
export function aiSdkTools<State = unknown>(
  dispatcher: Dispatcher<State>,
  options: AiSdkOptions<NoInfer<State>> = {},
): Record<string, Tool<unknown, unknown>> {
  const images = imageLimitsOf(options);
  const host = hostOptionsOf(options);
  const chat = new Chat(dispatcher, host);

  async function run(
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
        return host.onProgress?.(update);
      };
    }
    const result = withoutPause(await chat.run(call, step.messages, more));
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
    if (isClientTool(dispatcher, name)) {
      return [name, clientTool(dispatcher, { name, description, schema }, host)] as const;
    }
    const tool: Tool<unknown, unknown> = {
      description,
      // Without a `validate` function the SDK checks nothing, and leaves that to the dispatcher.
      inputSchema: sdk().jsonSchema(schema),
      ...asking((input, { toolCallId, messages }) =>
        chat.ask({ id: toolCallId, name, arguments: input }, messages),
      ),
      // A `toolApproval` of the program's own asks without us, and its yes needs a record too.
      async onInputAvailable({ input, toolCallId, messages }) {
        if (host.idempotencyKey === undefined) return;
        await chat.ask({ id: toolCallId, name, arguments: input }, messages);
      },
      execute: (input, step) =>
        options.streamProgress
          ? withProgress((report) => run(name, input, step, report))
          : run(name, input, step),
      toModelOutput: (result) => forInstalledSdk(toModelOutput(result)),
    };
    return [name, tool] as const;
  });
  return Object.fromEntries(tools);
}

/** What the SDK tells an approval function about a call. */
interface CallDetails {
  toolCallId: string;
  messages: ModelMessage[];
}

/** The SDK's `toolApproval` setting, with an entry for each of toolbind's tools. */
export type AiSdkApproval = Record<
  string,
  (
    input: unknown,
    call: { toolCallId: string; messages: ModelMessage[] },
  ) => Promise<{ type: 'user-approval'; reason: string } | undefined>
>;

type Ask = (input: unknown, call: CallDetails) => Promise<Pause | undefined>;

const ASK = Symbol.for('toolbind.ai-sdk.ask.1');

/** The members by which a tool has the user asked. */
function asking(ask: Ask) {
  return {
    [ASK]: ask,
    // For version 6, and for programs that pass only `tools`. It cannot carry a question.
    async needsApproval(input: unknown, call: CallDetails) {
      const pause = await ask(input, call);
      return pause !== undefined && !pause.question;
    },
  };
}

/**
 * The `toolApproval` setting (`ai` 7) for the tools that came from `aiSdkTools`. The `reason` of
 * each request is a `Pause` as JSON: the validated arguments and the preview, or the question.
 *
 * @example streamText({ model, messages, tools, toolApproval: aiSdkApproval(tools) })
 */
export function aiSdkApproval(tools: Readonly<Record<string, object>>): AiSdkApproval {
  const approval: AiSdkApproval = {};
  for (const [name, tool] of Object.entries(tools)) {
    if (!(ASK in tool)) continue;
    approval[name] = async (input, call) => {
      const pause = await (tool[ASK] as Ask)(input, call);
      return pause && { type: 'user-approval', reason: JSON.stringify(pause) };
    };
  }
  return approval;
}

/**
 * Whether the SDK may leave a tool to the client. It hands such a call over as soon as it is read,
 * so a tool that must first wait for a person is not one.
 */
function isClientTool({ registry }: Dispatcher, name: string): boolean {
  const { external, approval, ask } = registry.find(name)!.tool();
  return external === true && !approval && !ask;
}

/** A tool without `execute`. Its calls are checked on the way out, and its results on the way in. */
function clientTool(
  dispatcher: Dispatcher,
  { name, description, schema }: { name: string; description?: string; schema: JsonSchema },
  { state, resolve, conversationId }: HostOptions,
): Tool<unknown, unknown> {
  const { checkOutput, toModel } = dispatcher.registry.find(name)!.tool();
  const { limits } = dispatcher;

  async function validate(input: unknown) {
    const call = { name, arguments: input };
    const result = await dispatcher.inspect(call, { state, resolve, conversationId });
    if (result?.status === 'error') {
      return { success: false as const, error: new Error(result.text, { cause: result.error }) };
    }
    const handed = result?.status === 'pending' ? result.external : undefined;
    return { success: true as const, value: handed ? handed.arguments : input };
  }

  return {
    description,
    inputSchema: sdk().jsonSchema(schema, { validate }),
    outputSchema: sdk().jsonSchema({}),
    async toModelOutput({ toolCallId, input, output }) {
      try {
        const value = checkOutput ? await checkOutput(output, limits) : output;
        const rendered = render(toModel ? toModel(value) : value, limits);
        if ('error' in rendered) return { type: 'error-text', value: rendered.error };
        return { type: 'text', value: rendered.text.trim() ? rendered.text : '(no output)' };
      } catch (error) {
        if (!(error instanceof Refusal)) {
          dispatcher.reportError(error, { id: toolCallId, name, arguments: input });
        }
        const value = 'The client ran the call, but its result was not as declared.';
        return { type: 'error-text', value };
      }
    },
  };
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
