import type { ValidatedCall } from '../core/tool-call';
import type { MaybePromise } from '../runtime/promises';
import { type CallContext, viaOf } from './call-context';
import type { Settlements } from './journal/records';
import type { FoundCall } from './look-up';
import type { Scope } from './scope';

/** A call whose arguments have been read. */
export interface PreparedCall extends FoundCall {
  readonly context: CallContext;
  /** Converted and validated. */
  readonly args: unknown;
  /** What `args` was read from: the model's arguments, or an approver's in their place. */
  readonly rawArguments: unknown;
  /** How the call's pauses ended. Admission fills this in. */
  readonly settled: Settlements | undefined;
}

/** Reads `rawArguments` for a call. Gives a promise only if a validator is asynchronous. */
export function prepare(
  { sent, position, id, name, tool, isWrite }: FoundCall,
  rawArguments: unknown,
  context: CallContext,
  scope: Scope,
): MaybePromise<PreparedCall> {
  const { limits } = scope.settings;
  const args = tool.read(rawArguments, limits, context);
  const call = {
    sent,
    position,
    id,
    name,
    tool,
    isWrite,
    context,
    args,
    rawArguments,
    settled: undefined,
  };
  if (!(args instanceof Promise)) return call;
  return scope
    .waitForCheck(args, tool, 'Checking the arguments')
    .then((checked: unknown) => ({ ...call, args: checked }));
}

/** The call as hooks and middleware see it. */
export function validated(call: PreparedCall, { options }: Scope): ValidatedCall {
  const { sent, name, args, rawArguments } = call;
  const via = viaOf(options);
  return { id: sent.id, name, arguments: args, rawArguments, ...(via !== undefined && { via }) };
}
