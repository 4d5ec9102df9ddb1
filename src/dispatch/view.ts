import type { Limits } from '../core/limits';
import type { ToolCall } from '../core/tool-call';
import type { ToolSet } from '../registry/tool';
import { ToolRegistry } from '../registry/tool-registry';

/** Makes a view's tools of those that it wraps. It is asked again for each narrower view. */
export type Wrapper = (tools: ToolSet) => ToolSet;

/** The tools of a dispatcher or a view. */
export class ViewTools {
  /** What the model is told about. */
  readonly described: ToolRegistry;
  /** What a call can reach. */
  readonly runnable: ToolRegistry;

  constructor(
    /** The application's own tools, which `filter` and `narrow` act on. */
    readonly own: ToolRegistry,
    readonly wrappers: readonly Wrapper[] = [],
  ) {
    this.described = this.runnable = own;
    if (wrappers.length === 0) return;
    const layers: ToolSet[] = [own];
    for (const wrap of wrappers) layers.push(ToolRegistry.over(wrap(layers.at(-1)!)));
    const outermost = layers.at(-1)!;
    this.described = ToolRegistry.over({
      list: (options) => outermost.list(options),
      find: (name) => outermost.list().find((entry) => entry.name === name),
    });
    this.runnable = ToolRegistry.over({
      list() {
        const names = layers.flatMap((layer) => layer.list().map(({ name }) => name));
        return [...new Set(names)].flatMap((name) => outermost.find(name) ?? []);
      },
      find: (name) => outermost.find(name),
    });
  }

  /** The real call behind one to a stand-in, such as `call_tool`. Any other call is given back. */
  unwrap(call: ToolCall, limits: Limits): ToolCall {
    try {
      return this.runnable.find(call.name)?.tool().standsFor?.(call, limits) ?? call;
    } catch {
      // The tool is declared wrongly, which looking the call up will report.
      return call;
    }
  }
}
