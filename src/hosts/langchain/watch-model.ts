// Two things pass between LangChain and a model where only a callback handler can reach them: the
// stop reason of a streamed reply, and the `strict` of a tool's definition.
import { BaseCallbackHandler } from '@langchain/core/callbacks/base';
import type { ChatGeneration, LLMResult } from '@langchain/core/outputs';
import type { RunnableConfig } from '@langchain/core/runnables';
import { AsyncLocalStorageProviderSingleton } from '@langchain/core/singletons';
import { isRecord, listOf } from '../../extend';

const ownSchemas = new WeakSet<object>();

/** Has the models that the running node asks from now on watched. Does nothing outside a node. */
export function watchModels(): void {
  const node = AsyncLocalStorageProviderSingleton.getRunnableConfig() as RunnableConfig | undefined;
  if (!node) return;
  // The node's own config is changed, since `createAgent` passes that very object to its model.
  const { callbacks = [] } = node;
  if (Array.isArray(callbacks)) {
    if (!callbacks.includes(watcher)) node.callbacks = [...callbacks, watcher];
  } else if (!callbacks.handlers.includes(watcher)) callbacks.addHandler(watcher);
}

/**
 * Has a model watched if this tool is bound to it inside a node, as `createAgent` does before each
 * reply. A tool has no hook for that, but every model class reads its schema.
 */
export function watchWhenBound<Tool extends { schema: object }>(tool: Tool): Tool {
  let { schema } = tool;
  ownSchemas.add(schema);
  return Object.defineProperty(tool, 'schema', {
    get() {
      watchModels();
      return schema;
    },
    set: (replaced: object) => void (schema = replaced),
  });
}

class ModelWatcher extends BaseCallbackHandler {
  name = 'toolbind';
  /** LangChain would otherwise run this handler in the background, after the tools. */
  override awaitHandlers = true;

  /**
   * Turns `strict: null` into `false` for toolbind's tools. Left to itself, OpenAI's Responses API
   * makes every parameter required, and the model then invents values for the optional ones.
   */
  override handleChatModelStart(...[, , , , request]: unknown[]): void {
    const leftOpen = toolsIn(request, 'invocation_params').filter(
      ({ strict, parameters }) => strict === null && ownSchemas.has(parameters as object),
    );
    // The request is written anew from the bound definitions, whose own keys it takes over.
    for (const bound of toolsIn(request, 'options')) {
      const name = isRecord(bound.function) && bound.function.name;
      if (leftOpen.some((tool) => tool.name === name)) bound.strict = false;
    }
  }

  /**
   * Copies `generationInfo`, which holds the stop reason of Chat Completions, into the message.
   * LangChain does that itself, except while a graph is streamed with `streamMode: 'messages'`.
   */
  override handleLLMEnd({ generations }: LLMResult): void {
    for (const generation of generations.flat() as (Partial<ChatGeneration> | undefined)[]) {
      const { message, generationInfo } = generation ?? {};
      if (message) message.response_metadata = { ...generationInfo, ...message.response_metadata };
    }
  }
}

const watcher = new ModelWatcher();

function toolsIn(request: unknown, part: string): Record<string, unknown>[] {
  const settings = isRecord(request) && request[part];
  return isRecord(settings) ? listOf(settings.tools).filter(isRecord) : [];
}
