import type { Dispatcher, ToolInfo } from '../../index';
import { onAnyChange } from '../../registry/changes';

/** Changes that come within this time make one notification. */
const GATHER_MS = 50;

/**
 * Calls `notify` when the tools of this view have changed, and gives the way to stop. A change to a
 * tool that the view hides is none of its client's business.
 */
export function watchList(view: Dispatcher, notify: () => void): () => void {
  let known = toolsOf(view);
  let timer: NodeJS.Timeout | undefined;
  const compare = () => {
    const [before, now] = [known, toolsOf(view)];
    [known, timer] = [now, undefined];
    if (now.length !== before.length || now.some((info, index) => info !== before[index])) notify();
  };
  const stop = onAnyChange(() => (timer ??= setTimeout(compare, GATHER_MS).unref()));
  return () => {
    stop();
    clearTimeout(timer);
  };
}

/** None while a tool is declared wrongly. `tools/list` reports that. */
function toolsOf({ registry }: Dispatcher): ToolInfo[] {
  try {
    return registry.toolInfos();
  } catch {
    return [];
  }
}
