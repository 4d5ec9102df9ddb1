import type { Class, Reconciled } from '../../decorators/options';
import { ToolDefinitionError } from '../core/errors';
import type { Limits } from '../core/limits';
import type { ToolCall } from '../core/tool-call';
import type { ToolContext } from '../core/tool-context';
import type { JsonSchema, ToolInfo } from '../core/tool-info';
import { warnOnce } from '../runtime/messages';

/**
 * A set of tools with distinct names. It is asked anew each time, so it may change. A registry is
 * one, and filters, prefixes, search, scripts and imported servers each wrap or implement one.
 */
export interface ToolSet {
  /** The tools to describe to a model. With `strict`, it is for a provider's strict mode. */
  list(options?: { strict?: boolean }): ToolEntry[];
  /** The tool that a call of this name runs. It need not be listed, as when it must be searched for. */
  find(name: string): ToolEntry | undefined;
}

/** A name in a set, such as `defineTool` gives. Its tool is built on first use. */
export interface ToolEntry {
  readonly name: string;
  /** For messages: `Orders.find`. */
  readonly origin: string;
  /** Throws a `ToolDefinitionError` if the tool is declared wrongly. */
  readonly tool: () => Tool;
  /** Where a decorated tool is declared, which holds even if it cannot be built. */
  readonly method?: Tool['method'];
  /** For a name that an outside party chose: higher for later names. The earlier of two stands. */
  readonly arrival?: number;
}

/** A tool as the dispatcher runs it. To change one, copy it with other members in `mapEntry`. */
export interface Tool {
  readonly info: ToolInfo;
  /**
   * Gives validated arguments, or a promise of them. Throws a `Refusal` that names the problems.
   * There is no context when an operator's edit is checked.
   */
  readonly read: (raw: unknown, limits: Limits, context?: ToolContext) => unknown;
  /**
   * Does the work. It must call `enter` just before anything takes effect: until then the call
   * counts as not run. `enter` throws if the call has been given up on.
   */
  readonly invoke: (
    service: unknown,
    args: unknown,
    context: ToolContext,
    enter: () => void,
    /** For a transactional call: whether the code that asks is inside the call's transaction. */
    isInTransaction?: () => Promise<boolean>,
  ) => unknown;
  /**
   * Makes the permission checks of `invoke` on their own, and rejects with a `Refusal`. Asked where
   * something else would act on the call first: a pause, middleware, or a recorded result.
   */
  readonly authorize?: (args: unknown, context: ToolContext) => Promise<void>;
  /** Makes the tool a stand-in, such as `call_tool`: gives the real call, or else the same one. */
  readonly standsFor?: (call: ToolCall, limits: Limits) => ToolCall;
  /** JSON that changes when the tool's meaning does. A yes given under one is void under another. */
  readonly revision?: unknown;
  /** What `toolbind check --contract` records of the tool beside its options. */
  readonly contract?: {
    readonly omit?: readonly string[];
    readonly route?: string;
    readonly guards?: readonly string[];
    /** What guards may read of the tool, such as its roles. */
    readonly metadata?: readonly string[];
    /** The serializers that shape its result, each with its options. */
    readonly serializers?: readonly string[];
  };

  /**
   * The limit for a result that no middleware sees, such as a late one. Set it where
   * `maxResultChars` was lifted for middleware that shortens results itself.
   */
  readonly maxLateResultChars?: number;

  // The options of `@Tool`, as the dispatcher uses them.
  readonly timeoutMs?: number;
  readonly approval?: boolean | ((args: unknown, context: ToolContext) => Promise<boolean>);
  readonly preview?: (service: unknown, args: unknown, context: ToolContext) => Promise<unknown>;
  readonly ask?: (
    service: unknown,
    args: unknown,
    context: ToolContext,
  ) => Promise<AskedQuestion | undefined>;
  readonly external?: boolean;
  readonly lock?: (args: unknown, context: ToolContext) => Promise<string[]>;
  readonly expiresInMs?: number;
  /** As the model names them, and as the validated arguments do. */
  readonly secret?: readonly string[];
  readonly once?: (args: unknown, context: ToolContext) => Promise<string>;
  readonly reconcile?: (
    service: unknown,
    args: unknown,
    context: ToolContext,
  ) => Promise<Reconciled>;
  readonly transactional?: boolean;
  /**
   * Gives a returned value, or a promise of it, without what its `output` does not declare. Throws
   * a `Refusal` that names the problems.
   */
  readonly checkOutput?: (value: unknown, limits: Limits) => unknown;
  /** What the model reads in place of the value. */
  readonly toModel?: (value: unknown) => unknown;
  /** Overrides the dispatcher's limit on a result's text. */
  readonly maxResultChars?: number;
  /** What another tool's step, such as a call in a script, reads. Default: what the model does. */
  readonly toStep?: (value: unknown) => unknown;

  /** Where a decorated tool is declared. `type` is the class that offers it. */
  readonly method?: { readonly type: Class; readonly key: string };
  /** The class to resolve an instance of. */
  readonly service?: Class;
  /** What the tool runs on if it has no `service`: an instance, or the class of a static method. */
  readonly instance?: object;
}

/** A question from a tool's `ask`, with the means to check its answer. */
export interface AskedQuestion {
  readonly message: string;
  readonly schema: JsonSchema;
  /** Gives the validated answer, or rejects with a `Refusal`. */
  readonly read: (answer: unknown, limits: Limits) => Promise<unknown>;
}

/** An entry whose tool is `change` of another's. */
export function mapEntry(entry: ToolEntry, change: (tool: Tool) => Tool): ToolEntry {
  let original: Tool | undefined;
  let changed: Tool;
  const tool = () => {
    const current = entry.tool();
    if (current !== original) [changed, original] = [change(current), current];
    return changed;
  };
  return { ...entry, tool };
}

/** An entry that throws a `ToolDefinitionError` when its tool is asked for. */
export function brokenEntry(name: string, origin: string, message: string): ToolEntry {
  const tool = () => {
    throw new ToolDefinitionError(message);
  };
  return { name, origin, tool };
}

/** What stands under a name that two entries claim. */
export function clash(first: ToolEntry, second: ToolEntry): ToolEntry {
  if (first === second) return first;
  // The earlier stands against an import, so that a server can neither take a name nor break it.
  if (first.arrival !== undefined || second.arrival !== undefined) {
    const earlier = (first.arrival ?? -1) <= (second.arrival ?? -1) ? first : second;
    if (first.arrival !== second.arrival) {
      const { name, origin } = earlier;
      warnOnce(
        'TOOLBIND_IMPORT_LEFT_OUT',
        `A server's tool is left out, because the name "${name}" is taken by ${origin}. ` +
          'Give mcpTools() another prefix.',
      );
    }
    return earlier;
  }
  const both = `${first.origin} and ${second.origin}`;
  return brokenEntry(
    first.name,
    both,
    `Two tools are named "${first.name}": ${both}. Rename one with @Tool({ name }), ` +
      'or keep them in separate registries with ToolRegistry.of().' +
      (first.origin === second.origin
        ? ' If the class was reloaded, call ToolRegistry.allowReloading().'
        : ''),
  );
}
