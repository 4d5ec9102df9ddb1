import type { ToolContext } from '../../core/tool-context';

/** The queue that a call came from. A worker that sent it there again would wait for itself. */
export const dequeuedFrom = new WeakMap<ToolContext, string>();
