import { jsonSchema, type Tool } from 'ai';
import type { Dispatcher } from '../../dispatch/dispatcher';
import { defineTools } from '../../formats/definitions/define-tools';
import { imageLimitsOf, type ImageOptions } from '../../formats/results/images';
import { resultText } from '../../formats/results/result-parts';
import { dispatchOne, type HostOptions } from '../hosted-call';
import { needsUserApproval, withUserApproval } from './approval';
import { errorMessageFor, forInstalledSdk } from './installed-sdk';
import { outputOf, toModelOutput } from './output';
import { runIds } from './run-ids';

/**
 * A dispatcher's tools, as the `tools` of `generateText`, `streamText` or an agent.
 *
 * @example generateText({ model, prompt, tools: aiSdkTools(dispatcher, { state: user }) })
 */
export function aiSdkTools(
  dispatcher: Dispatcher,
  options: HostOptions & ImageOptions = {},
): Record<string, Tool<unknown, unknown>> {
  const images = imageLimitsOf(options);
  const runOf = runIds();
  const definitions = defineTools(dispatcher.registry.toolInfos(), 'the AI SDK');

  const tools = definitions.map(({ heading: { name, description }, schema }) => {
    const tool: Tool<unknown, unknown> = {
      description,
      // Without a `validate` function the SDK checks nothing, and leaves that to the dispatcher.
      inputSchema: jsonSchema(schema),
      needsApproval: (input, { toolCallId }) =>
        needsUserApproval(dispatcher, { id: toolCallId, name, arguments: input }, options),
      async execute(input, { toolCallId, messages, abortSignal }) {
        const call = { id: toolCallId, name, arguments: input };
        const result = await dispatchOne(withUserApproval(dispatcher, call, messages), call, {
          ...options,
          conversationId: options.conversationId ?? runOf(messages),
          signal: abortSignal,
        });
        if (result.status === 'error') {
          throw new Error(errorMessageFor(resultText(result)), { cause: result.error });
        }
        return outputOf(result, images);
      },
      toModelOutput: (result) => forInstalledSdk(toModelOutput(result)),
    };
    return [name, tool] as const;
  });
  return Object.fromEntries(tools);
}
