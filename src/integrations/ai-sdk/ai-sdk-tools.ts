import { jsonSchema, type ModelMessage, type Tool } from 'ai';
import type { Progress } from '../../core/tool-context';
import type { Dispatcher } from '../../dispatch/dispatcher';
import type { DispatchOptions } from '../../dispatch/options';
import { defineTools, type DescribeOptions } from '../../formats/definitions/define-tools';
import { imageLimitsOf, type ImageOptions } from '../../formats/results/images';
import { resultText } from '../../formats/results/result-parts';
import { type HostOptions, hostOptionsOf, withoutPause } from '../hosted-call';
import { wholeValueOf } from '../whole-value';
import { asking } from './approval';
import { Chat } from './chat';
import { clientTool, isClientTool } from './client-tool';
import { errorMessageFor, forInstalledSdk } from './installed-sdk';
import { outputOf, toModelOutput, warnOfUnknownApi } from './output';
import { withProgress } from './with-progress';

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
      inputSchema: jsonSchema(schema),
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
      toModelOutput(result) {
        const output = toModelOutput(result);
        if (options.imagesFor === undefined) warnOfUnknownApi(output);
        return forInstalledSdk(output);
      },
    };
    return [name, tool] as const;
  });
  return Object.fromEntries(tools);
}
