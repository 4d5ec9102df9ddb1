import { randomUUID } from 'node:crypto';
import type { ToolRunnableConfig } from '@langchain/core/tools';
import { generatedId } from '../../core/tool-call';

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
