import { randomUUID } from 'node:crypto';
import { AIMessage } from '@langchain/core/messages';
import type { ToolRunnableConfig } from '@langchain/core/tools';
import { quote } from '../../core/excerpt';
import { generatedId } from '../../core/tool-call';
import type { Ending } from '../../formats/calls/cut-off';

/** A tool's config, with what LangGraph adds to it. */
export type RunConfig = ToolRunnableConfig<{ thread_id?: string | number }, unknown> & {
  writer?: object;
  state?: { messages?: unknown };
};

const runIds = new WeakMap<object, string>();

/**
 * The thread, or else the graph's run, which has no id but a stream writer of its own. Outside a
 * graph nothing tells runs apart, so all calls to one set of tools count as one.
 */
export function runIdOf({ configurable, writer }: RunConfig, toolSet: object): string {
  if (configurable?.thread_id != null) return String(configurable.thread_id);
  const run = writer ?? toolSet;
  if (!runIds.has(run)) runIds.set(run, generatedId(randomUUID()));
  return runIds.get(run)!;
}

/** LangChain passes on each provider's own words. */
const REASON_KEYS = ['finish_reason', 'finishReason', 'stop_reason', 'stopReason', 'status'];
const CUT_OFF = [
  'length',
  'max_tokens',
  'model_context_window_exceeded',
  'incomplete',
  'content_filter',
  'content_filtered',
  'refusal',
];

/** LangChain completes the JSON of a streamed call that was cut off, and runs it all the same. */
export function endingOfReply({ state, toolCall }: RunConfig): Ending {
  const messages: unknown[] = Array.isArray(state?.messages) ? state.messages : [];
  const reply = messages.findLast((message) => AIMessage.isInstance(message));
  if (!reply?.tool_calls?.some(({ id }) => id === toolCall?.id)) return 'clean';
  const said: Record<string, unknown> = { ...reply.additional_kwargs, ...reply.response_metadata };
  const reason = REASON_KEYS.map((key) => String(said[key])).find((value) =>
    CUT_OFF.includes(value.toLowerCase()),
  );
  return reason ? { cause: `stop reason ${quote(reason)}` } : 'clean';
}
