/** A class, whatever its constructor takes and whether or not that is private. */
export interface Class<Instance = object> {
  readonly name: string;
  readonly prototype: Instance;
}

/**
 * A parameter's type: `String`, `Number`, `Boolean`, `Date`, `BigInt`, `'integer'`, a sized number,
 * a DTO class, a class with `static fromString(text)`, or `[T]` for an array.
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
  /** `null` is a value of its own, and reaches the tool. */
  nullable?: boolean;
  /** Used when the model leaves it out. */
  default?: unknown;
  /** The allowed values, as a list or a TypeScript enum. For an array, those of its items. */
  enum?: readonly (string | number | boolean)[] | Readonly<Record<string, string | number>>;
  /** A JSON Schema, or a Standard Schema such as zod's, in place of `type`. */
  schema?: object;
}

export interface ParamOptions extends FieldOptions {
  /** class-validator decorators as values: `[Min(1), Max(14)]`. */
  validate?: readonly PropertyDecorator[];
  /** The class-validator and class-transformer groups to read a DTO with. */
  groups?: readonly string[];
}

/** What a tool's `ask` wants to know from the user. */
export interface Question {
  message: string;
  /** What the answer must be: a JSON Schema, a Standard Schema such as zod's, or a DTO class. */
  schema: object;
}

// Declared as a method, so that a hook may name a narrower context, such as `ToolContext<User>`,
// and its service as `this`.
interface Hook<Args, Result> {
  run(
    this: unknown,
    args: Args,
    context: {
      readonly state: unknown;
      readonly callId: string;
      readonly signal: AbortSignal;
      readonly answer: unknown;
    },
  ): Result | Promise<Result>;
}

/** How a tool's calls are treated. Its hooks get the validated arguments, and must change nothing. */
export interface ToolBehaviour<Args = Record<string, unknown>> {
  /** Overrides the dispatcher's timeout. */
  timeoutMs?: number;
  /** Holds a call until it is approved: always, or when the validated arguments call for it. */
  approval?: boolean | Hook<Args, boolean>['run'];
  /** What the approver sees beside the arguments. If it differs by the time of the run, the call is denied. */
  preview?: Hook<Args, unknown>['run'];
  /** Holds a call until the user has answered. The tool then finds that in `context.answer`. */
  ask?: Hook<Args, Question | undefined>['run'];
  /** The client runs the call and sends its result. The method's body is never entered. */
  external?: boolean;
  /** Calls that share one of these keys never overlap, whatever their conversation. */
  lock?: string | readonly string[] | Hook<Args, string | readonly string[]>['run'];
}

export interface ToolOptions<Args = Record<string, unknown>> extends ToolBehaviour<Args> {
  /** Default: the method's name. */
  name?: string;
  /** What the tool does and when to use it. It may be a doc block with an `# Arguments` list. */
  description?: string;
  /** Labels to `filter` by. */
  tags?: readonly string[];
}
