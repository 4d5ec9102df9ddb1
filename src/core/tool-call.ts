/** One call as a model issued it. */
export interface ToolCall {
  /** The provider's id for the call, if it gave one. */
  id?: string;
  name: string;
  /** JSON text or an object. */
  arguments?: unknown;
  /** Set if a program that the provider hosts made the call. The result carries it back. */
  caller?: { type: 'program'; id: string };
  /**
   * Set by a format that could not read the call, which is then answered with this error and
   * never runs. `truncated_call` says that the reply was cut off, and stops its whole batch.
   */
  error?: { code: 'malformed_call' | 'truncated_call' | 'limit_exceeded'; message: string };
}

/** A call whose arguments have been read, as hooks and middleware see it. */
export interface ValidatedCall {
  /** The provider's id for the call, if it gave one. */
  readonly id?: string;
  readonly name: string;
  /** Converted and validated: the DTO instance, or an object of the named parameters. */
  readonly arguments: unknown;
  /** The arguments as the model sent them or, after an edit, as the approver did. */
  readonly rawArguments: unknown;
  /** `arguments` as JSON, with the tool's `secret` ones masked: what a log may hold. */
  readonly shownArguments: unknown;
  /**
   * On a call that another dispatcher handed over, and on those that it makes through
   * `context.dispatch`: the name of the `Delegate` that carried it.
   */
  readonly via?: string;
  /** A tool makes the call through `context.step`, so its result is for code and not for the model. */
  readonly isStep?: true;
}

/** The calls of a streamed reply, each as soon as it is complete. */
export interface CallStream extends AsyncIterable<ToolCall> {
  /**
   * Tells `listener` of each piece of a call's arguments while the model writes them. `position`
   * is the place that the call will have in the stream. `dispatch` turns these into events.
   */
  watchArguments?(
    listener: (piece: { position: number; id?: string; name: string; delta: string }) => void,
  ): void;
}

/**
 * A name without the control token that some servers leave after it: `echo<|channel|>commentary`.
 * With `to=` the rest names a tool of its own, so the name is left as it is.
 */
export function withoutControlToken(name: string): string {
  const end = name.indexOf('<|');
  return end > 0 && !name.includes('to=', end) ? name.slice(0, end) : name;
}

const GENERATED = 'toolbind_';

/** The id of a call's result. Without a provider's id it depends only on the call's position. */
export function resultId(call: ToolCall, position: number): string {
  return typeof call.id === 'string' && call.id !== '' ? call.id : generatedId(position);
}

/** An id that toolbind makes up, for a call or a conversation. */
export const generatedId = (label: string | number) => `${GENERATED}${label}`;

/** Whether toolbind made this id up, so that it means nothing to anyone else. */
export function isGeneratedId(id: string): boolean {
  return id.startsWith(GENERATED);
}
