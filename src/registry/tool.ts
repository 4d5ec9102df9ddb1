import type { Class } from '../../decorators/options';
import { ToolDefinitionError } from '../core/errors';
import type { Limits } from '../core/limits';
import type { ToolCall } from '../core/tool-call';
import type { ToolContext } from '../core/tool-context';
import type { JsonSchema, ToolInfo } from '../core/tool-info';
import type { ArgumentReader } from '../schema/read-arguments';
import { warnOfShadowedImport } from './mistakes';

/** A tool as the dispatcher runs it. */
export interface Tool {
  readonly info: ToolInfo;
  readonly read: ArgumentReader;
  readonly timeoutMs?: number;
  readonly approval?: boolean | ((args: unknown, context: ToolContext) => Promise<boolean>);
  readonly preview?: (service: unknown, args: unknown, context: ToolContext) => Promise<unknown>;
  readonly ask?: (
    service: unknown,
    args: unknown,
    context: ToolContext,
  ) => Promise<AskedQuestion | undefined>;
  readonly external?: boolean;
  /** It calls other tools through `context.step`, so a host must be ready for their pauses. */
  readonly makesSteps?: boolean;
  readonly lock?: (args: unknown, context: ToolContext) => Promise<string[]>;
  /**
   * Gives a returned value, or a promise of it, without what its `output` does not declare. Throws
   * a `Refusal` that names the problems.
   */
  readonly checkOutput?: (value: unknown, limits: Limits) => unknown;
  /** What the model reads in place of the value. */
  readonly toModel?: (value: unknown) => unknown;
  /** A step, such as a call in a script, gets the value in place of what `toModel` gives. */
  readonly givesStepsData?: boolean;
  /** Where a decorated tool is declared. `type` is the class that offers it. */
  readonly method?: { readonly type: Class; readonly key: string };
  /** The class to resolve an instance of. */
  readonly service?: Class;
  /** What the tool runs on if it has no `service`: an instance, or the class of a static method. */
  readonly instance?: object;
  /** The JSON by which someone else defines the tool. An approval covers it, as it may change. */
  readonly definition?: unknown;
  /** Asked just before `invoke`. Rejects with a `Refusal` if the tool cannot be entered now. */
  readonly assertReady?: () => Promise<void>;
  /**
   * For a tool whose permission checks are part of `invoke`, as a route's guards are. It makes them
   * alone and rejects with a `Refusal`. Asked wherever something else would act on the call first:
   * a pause, middleware, or an earlier attempt's result.
   */
  readonly precheck?: (args: unknown, context: ToolContext) => Promise<void>;
  /** Rejects with a `Refusal` if the caller may not learn why the arguments of `call` are invalid. */
  readonly beforeProblems?: (call: ToolCall, context: ToolContext, limits: Limits) => Promise<void>;
  /** `invoke` has steps before the user's method. The call has not run until it calls `enter`. */
  readonly entersLate?: boolean;
  /** `enter` throws if the call has been given up on. */
  readonly invoke: (
    instance: unknown,
    args: unknown,
    context: ToolContext,
    enter?: () => void,
  ) => unknown;
}

/** A question from a tool's `ask`, with the means to check its answer. */
export interface AskedQuestion {
  readonly message: string;
  readonly schema: JsonSchema;
  /** Gives the validated answer, or rejects with a `Refusal`. */
  readonly read: (answer: unknown, limits: Limits) => Promise<unknown>;
}

/** A name in a registry. The tool behind it is built on first use, and may prove a mistake. */
export interface Entry {
  readonly name: string;
  /** For messages: `Orders.find`. */
  readonly origin: string;
  readonly tool: () => Tool;
  /** For a tool whose name a server chose: a number that is higher for names that came later. */
  readonly arrival?: number;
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

/** What stands under a name that two entries claim. */
export function clash(first: Entry, second: Entry): Entry {
  if (first === second) return first;
  // A server must be able neither to take another tool's name nor to break it by claiming that.
  if (first.arrival !== undefined || second.arrival !== undefined) {
    const earlier = (first.arrival ?? -1) <= (second.arrival ?? -1) ? first : second;
    if (first.arrival !== second.arrival) warnOfShadowedImport(earlier.origin, earlier.name);
    return earlier;
  }
  const both = `${first.origin} and ${second.origin}`;
  return brokenEntry(
    first.name,
    both,
    `Two tools are named "${first.name}": ${both}. Rename one with @Tool({ name }), ` +
      'or keep them in separate registries with ToolRegistry.of().',
  );
}
