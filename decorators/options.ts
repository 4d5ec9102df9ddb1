import type { ToolContent } from '../src/core/tool-content';
import type { ToolContext } from '../src/core/tool-context';
import type { ToolHints } from '../src/core/tool-info';
import type { InputOf, OutputOf } from './schema-types';

/** A class, whatever its constructor takes and whether or not that is private. */
export interface Class<Instance = object> {
  readonly name: string;
  readonly prototype: Instance;
}

/**
 * A parameter's type: `String`, `Number`, `Boolean`, `Date`, `BigInt`, `'integer'`, a sized number,
 * `Object` for any keys, a DTO class, a class with `static fromString(text)`, or `[T]` for an array.
 * `'i64'` and `'u64'` give a bigint. An `Error` that `fromString` throws or returns refuses the text.
 */
export type TypeOption =
  | Class<unknown>
  | 'integer'
  | `${'i' | 'u'}${8 | 16 | 32 | 64}`
  | `f${32 | 64}`
  | readonly [TypeOption];

/** What compiler metadata and validators do not say about a value. */
export interface FieldOptions {
  /** Overrides the type that the compiler emitted. */
  type?: TypeOption;
  /** The model may leave it out. */
  optional?: boolean;
  /** `null` is a value of its own, and reaches the tool. Otherwise it means "left out". */
  nullable?: boolean;
  /** Used when the model leaves it out. */
  default?: unknown;
  /** The allowed values, as a list or a TypeScript enum. For an array, those of its items. */
  enum?: readonly (string | number | boolean)[] | Readonly<Record<string, string | number>>;
  /** A JSON Schema, or a Standard Schema such as zod's, in place of `type`. */
  schema?: object;
}

/** The options of `@Param`. */
export interface ParamOptions extends FieldOptions {
  /** class-validator decorators as values: `[Min(1), Max(14)]`. */
  validate?: readonly PropertyDecorator[];
  /** The class-validator and class-transformer groups to read a DTO with. Default: all validators. */
  groups?: readonly string[];
}

/** What a tool's `ask` wants to know from the user. */
export interface Question {
  /** What the user reads. */
  message: string;
  /** What the answer must be: a JSON Schema, a Standard Schema such as zod's, or a DTO class. */
  schema: object;
}

/**
 * A function of a call's validated arguments. Reading one that the tool does not declare stops the
 * call. It may name a narrower context, such as `ToolContext<User>`, and in `preview`, `ask` and
 * `reconcile` its service as `this`. The compiler takes both on trust.
 */
export type Hook<Args, Result> = {
  method(this: unknown, args: Args, context: ToolContext): Result | Promise<Result>;
}['method'];

/**
 * How a tool's calls are treated. Its hooks may be async and run more than once, so they must change
 * nothing. A call passes its pauses in the order `ask`, `approval`, `external`.
 */
export interface ToolBehaviour<Args = Record<string, unknown>> {
  /** Overrides the dispatcher's timeout. */
  timeoutMs?: number;
  /**
   * Holds a call until it is approved: always, or when the validated arguments call for it. Write
   * `false` beside a `preview` that is only for calls that `authorize` holds.
   */
  approval?: boolean | Hook<Args, boolean>;
  /** What the approver sees beside the arguments. If it differs by the time of the run, the call is denied. */
  preview?: Hook<Args, unknown>;
  /** Holds a call until the user has answered. The tool then finds that in `context.answer`. */
  ask?: Hook<Args, Question | undefined>;
  /** The client runs the call and sends its result. The method's body is never entered. */
  external?: boolean;
  /** Calls that share one of these keys never overlap, whatever their conversation. */
  lock?: string | readonly string[] | Hook<Args, string | readonly string[]>;
  /** How long a pause waits for its decision. Default: the dispatcher's, which is a week. */
  expiresInMs?: number;
  /**
   * Top-level parameters that are masked in records, pauses, events, spans and messages. A repeat is
   * compared by their salted digest.
   */
  secret?: readonly string[];
  /** Gives a business key. Once a call with that key has succeeded, no other runs, for anyone. */
  once?: Hook<Args, string>;
  /** Asks the outside system, by `context.idempotencyKey`, about a call whose outcome is unknown. */
  reconcile?: Hook<Args, Reconciled>;
  /** All that the tool changes is in the dispatcher's `transactions`, so it runs exactly once. */
  transactional?: boolean;
}

/**
 * What became of a call: it ran and this is what it returned, it did not and never will, or nobody can
 * say yet. That a system has no trace of a request may only mean that it is still on its way.
 */
export type Reconciled = { result: unknown } | 'not_run' | 'unknown';

/** What becomes of the value that a tool returns. */
export interface ResultOptions<Output = object, Value = OutputOf<Output>> {
  /**
   * A Standard Schema such as zod's, a DTO class, `[Dto]` or a JSON Schema. The result is checked
   * against it, and loses every property that it does not declare.
   */
  output?: Output;
  /** Gives the model a short form of the result. The result's `value` stays whole. */
  toModel?(this: void, value: Value): string | ToolContent;
  /** Overrides the dispatcher's `limits.maxResultChars`, beyond which the model reads a cut result. */
  maxResultChars?: number;
}

/** The options of `@Tool`. Those of a tool with an `input` are `InputToolOptions`. */
export interface ToolOptions<Args = Record<string, unknown>, Output = object>
  extends ToolBehaviour<Args>, ResultOptions<Output> {
  /** Default: the method's name. */
  name?: string;
  /**
   * What the tool does and when to use it. It may be a doc block: then a list of items such as
   * ``- `id` - The order.`` under `# Arguments` describes parameters, and other sections are dropped.
   */
  description?: string;
  /** Labels to `filter` by. No model sees them. */
  tags?: readonly string[];
  /** A name for people, which an MCP client may show. */
  title?: string;
  /** What an MCP client is told of the tool's effects. They change nothing in toolbind. */
  hints?: ToolHints;
  /** Parameters that the model is neither shown nor allowed to send. They keep their defaults. */
  omit?: readonly string[];
  /** Descriptions of parameters, by name, in place of those that they have. */
  describe?: Readonly<Record<string, string>>;
  /**
   * What a Nest route reads from its query, where no decorator shows that: a DTO class, a Standard
   * Schema or a JSON Schema. `false` tells `toolbind check` that a call needs none.
   */
  query?: object | false;
  /** As `query`, for the route's body. */
  body?: object | false;
}

/**
 * A hook that must take `Args` as they are. A `Hook` alone may claim more arguments than there
 * are, as it may claim a narrower context.
 */
export type InputHook<Args, Result, This = void> = Hook<Args, Result> &
  ((this: This, args: Args, context: never) => unknown);

/** The options of a tool whose arguments, in its hooks too, have the type that `input` gives. */
export interface InputToolOptions<Input, Output = object> extends Omit<
  ToolOptions<never, Output>,
  'approval' | 'preview' | 'ask' | 'lock' | 'once' | 'reconcile'
> {
  /** All the arguments: a Standard Schema such as zod's, a DTO class or a JSON Schema. */
  input: Input;
  /** Holds a call until it is approved: always, or when the validated arguments call for it. */
  approval?: boolean | InputHook<InputOf<Input>, boolean>;
  /** What the approver sees beside the arguments. `this` is the service. */
  preview?: InputHook<InputOf<Input>, unknown, never>;
  /** Holds a call until the user has answered. `this` is the service. */
  ask?: InputHook<InputOf<Input>, Question | undefined, never>;
  /** Calls that share one of these keys never overlap, whatever their conversation. */
  lock?: string | readonly string[] | InputHook<InputOf<Input>, string | readonly string[]>;
  /** Gives a business key. Once a call with that key has succeeded, no other runs, for anyone. */
  once?: InputHook<InputOf<Input>, string>;
  /** Asks the outside system about a call whose outcome is unknown. `this` is the service. */
  reconcile?: InputHook<InputOf<Input>, Reconciled, never>;
}
