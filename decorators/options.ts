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

// Declared as a method, so that a predicate may name a narrower context: `ToolContext<User>`.
interface Approval<Args> {
  isNeeded(
    args: Args,
    context: { readonly state: unknown; readonly callId: string; readonly signal: AbortSignal },
  ): boolean | Promise<boolean>;
}

export interface ToolOptions<Args = Record<string, unknown>> {
  /** Default: the method's name. */
  name?: string;
  /** What the tool does and when to use it. It may be a doc block with an `# Arguments` list. */
  description?: string;
  /** Labels to `filter` by. */
  tags?: readonly string[];
  /** Overrides the dispatcher's timeout. */
  timeoutMs?: number;
  /** Holds a call until it is approved: always, or when the validated arguments call for it. */
  approval?: boolean | Approval<Args>['isNeeded'];
}
