import { jsonSchema, type Tool } from 'ai';
import type { JsonSchema } from '../../core/json-schema';
import { Refusal } from '../../core/refusal';
import type { Dispatcher } from '../../dispatch/dispatcher';
import { render } from '../../results';
import type { HostOptions } from '../hosted-call';

/**
 * Whether the SDK may leave a tool to the client. It hands such a call over as soon as it is read,
 * so a tool that must first wait for a person is not one.
 */
export function isClientTool({ registry }: Dispatcher, name: string): boolean {
  const { external, approval, ask } = registry.source.find(name)!.tool();
  return external === true && !approval && !ask;
}

/** A tool without `execute`. Its calls are checked on the way out, and its results on the way in. */
export function clientTool(
  dispatcher: Dispatcher,
  { name, description, schema }: { name: string; description?: string; schema: JsonSchema },
  { state, resolve, conversationId }: HostOptions,
): Tool<unknown, unknown> {
  const { checkOutput, toModel } = dispatcher.registry.source.find(name)!.tool();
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
    inputSchema: jsonSchema(schema, { validate }),
    outputSchema: jsonSchema({}),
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
