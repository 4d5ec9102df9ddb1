import type { Class, ToolOptions } from '../../decorators/options';
import { ToolDefinitionError } from '../core/errors';
import type { ToolContext } from '../core/tool-context';
import type { ToolInfo } from '../core/tool-info';
import type { ArgumentReader } from '../schema/read-arguments';

/** A tool as the dispatcher runs it. */
export interface Tool {
  readonly info: ToolInfo;
  readonly read: ArgumentReader;
  readonly timeoutMs?: number;
  readonly approval?: ToolOptions<unknown>['approval'];
  /** Where a decorated tool is declared. `type` is the class that offers it. */
  readonly method?: { readonly type: Class; readonly key: string };
  /** The class to resolve an instance of, unless the tool needs none or has its own. */
  readonly service?: Class;
  readonly invoke: (instance: unknown, args: unknown, context: ToolContext) => unknown;
}

/** A name in a registry. The tool behind it is built on first use, and may prove a mistake. */
export interface Entry {
  readonly name: string;
  /** For messages: `Orders.find`. */
  readonly origin: string;
  readonly tool: () => Tool;
}

/** Where a registry's tools come from. It is asked anew each time, so it may change. */
export interface ToolSource {
  find(name: string): Entry | undefined;
  entries(): Entry[];
}

export function brokenEntry(name: string, origin: string, message: string): Entry {
  const tool = () => {
    throw new ToolDefinitionError(message);
  };
  return { name, origin, tool };
}

export function clash(first: Entry, second: Entry): Entry {
  if (first === second) return first;
  const both = `${first.origin} and ${second.origin}`;
  return brokenEntry(
    first.name,
    both,
    `Two tools are named "${first.name}": ${both}. Rename one with @Tool({ name }), ` +
      'or keep them in separate registries with ToolRegistry.of().',
  );
}
