import { quote } from '../../core/excerpt';
import type { Middleware } from '../../core/middleware';
import { ExecutionMode, type ToolInfo } from '../../core/tool-info';
import { failure, type ToolResult } from '../../core/tool-result';
import type { Dispatcher } from '../../dispatch/dispatcher';
import type { DispatchOptions } from '../../dispatch/options';
import { runBatch } from '../../dispatch/run-batch';
import { Conversations } from '../../dispatch/schedule/conversations';
import { mapEntry } from '../../registry/class-entries';
import type { Tool, ToolSource } from '../../registry/tool';
import { dequeuedFrom } from './dequeued';
import type { ToolJob } from './job';

/** Passes a job's call through the worker's dispatcher. A write resolves when it has really ended. */
export async function runJob(
  { registry, settings }: Dispatcher,
  { call, sequential, approved, conversationId, state }: ToolJob,
  queue: string,
  options: Pick<DispatchOptions, 'signal' | 'onProgress'>,
): Promise<ToolResult> {
  const mismatch = mismatchOf(registry.get(call.name), call.name, sequential);
  if (mismatch) {
    settings.report(new Error(mismatch), call);
    return failure(
      call.id!,
      call.name,
      'internal_error',
      'The tool is unavailable. It did not run.',
    );
  }

  const started: unknown[] = [];
  const tracked = <T>(work: T) => (started.push(work), work);
  const adapt = (tool: Tool): Tool => ({
    ...tool,
    approval: approved ? undefined : tool.approval,
    // A lazy thenable, such as a query builder, would run again if it were awaited twice.
    invoke: (...args) => tracked(new Promise((resolve) => resolve(tool.invoke(...args)))),
  });
  const tools: ToolSource = {
    find(name) {
      const entry = registry.source.find(name);
      return entry && mapEntry(entry, adapt);
    },
    entries: () => registry.source.entries(),
  };
  const middleware = settings.middleware.map((layer): Middleware => (validated, context, next) => {
    dequeuedFrom.set(context, queue);
    return tracked(layer(validated, context, next));
  });

  // Order is the caller's business: here a job never waits for another.
  const own = { ...settings, middleware, conversations: new Conversations() };
  const [result] = await runBatch([call], tools, own, { ...options, conversationId, state });
  if (sequential) await Promise.allSettled(started);
  return result!;
}

/** Not the model's mistake, and it must not be told of tools that only the worker has. */
function mismatchOf(
  info: ToolInfo | undefined,
  name: string,
  sequential: boolean,
): string | undefined {
  if (!info) return `This worker has no tool ${quote(name)}, which its caller has.`;
  if (sequential || info.executionMode === ExecutionMode.Parallel) return undefined;
  return `${name} is Sequential on this worker, but Parallel for its caller.`;
}
