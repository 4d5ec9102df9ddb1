import type { ToolCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import type { Dispatcher } from '../dispatch/dispatcher';
import type { DispatchOptions } from '../dispatch/options';

/** What applies to every call that an agent framework makes to a set of tools. */
export type HostOptions = Pick<
  DispatchOptions,
  'state' | 'resolve' | 'onProgress' | 'conversationId'
>;

/** Frameworks call tools one by one, so each call is a batch, and a conversation keeps the order. */
export async function dispatchOne(
  dispatcher: Dispatcher,
  call: ToolCall,
  { state, resolve, onProgress, conversationId, signal }: DispatchOptions,
): Promise<ToolResult> {
  const options = { state, resolve, onProgress, conversationId, signal };
  const [result] = await dispatcher.dispatch([call], options);
  return result!;
}
