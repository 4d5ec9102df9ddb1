import { types } from 'node:util';
import { Refusal } from '../core/refusal';
import { resultId } from '../core/tool-call';
import type { ToolContext } from '../core/tool-context';
import type { ToolResult } from '../core/tool-result';
import type { Batch } from './batch';
import { hasOwnToString } from '../results';
import type { Step } from './step';

const approved = new WeakSet<ToolContext>();

/** Whether this call needed approval and got it, so that a worker need not ask again. */
export const wasApproved = (context: ToolContext) => approved.has(context);

/** Gives nothing if the call may go on, and a pending result if it must wait. Throws a denial. */
export async function approveCall(step: Step): Promise<ToolResult | undefined> {
  const { batch } = step;
  const { options, settings, ledger } = batch;
  const needed = ledger?.isHeld(step) || (await ask(step, () => isNeeded(step)));
  if (batch.paused) return needed && !sharesId(step) ? hold(step) : pendingResult(step);

  let decision =
    options.decisions && Object.hasOwn(options.decisions, step.id)
      ? options.decisions[step.id]
      : undefined;
  if (decision !== false && !needed) return undefined;
  // A decision releases one call, and only one that has been shown to the approver.
  if (decision === true && (sharesId(step) || !ledger?.isHeld(step))) decision = undefined;
  decision ??= await ask(step, () => settings.approve?.(step.validated, step.context));
  if (decision === true) return void approved.add(step.context);
  if (decision !== undefined) throw new Refusal('denied', 'The call was denied and did not run.');

  if (options.idempotencyKey === undefined) {
    throw new Refusal(
      'denied',
      'The call needs approval, and nobody can give it here. It did not run.',
    );
  }
  if (sharesId(step)) {
    throw new Refusal(
      'malformed_call',
      'The call needs approval, but another has the same id. Send it on its own.',
    );
  }
  return hold(step);
}

function isNeeded({ tool, args, context }: Step): boolean | Promise<boolean> {
  return typeof tool.approval === 'function'
    ? tool.approval(args, context)
    : tool.approval === true;
}

/** A person may take any time to answer, so only an abort ends the wait. */
async function ask<T>(step: Step, question: () => T | Promise<T>): Promise<T> {
  const { interrupter } = step.batch;
  try {
    return await step.batch.wait(Promise.resolve(question()));
  } finally {
    if (interrupter.aborted) step.context.abort(interrupter.reason);
  }
}

async function hold(step: Step): Promise<ToolResult> {
  const approval = { description: step.tool.info.description, arguments: shown(step.args) };
  await step.batch.ledger?.hold(step);
  step.batch.paused = true;
  return {
    id: step.id,
    name: step.name,
    text: 'Waiting for approval.',
    status: 'pending',
    approval,
  };
}

/**
 * The values that the tool will get, as JSON. Not by the rules for results, under which `@Exclude`
 * would hide an argument from the approver and `@Transform` would change it a second time.
 */
function shown(args: unknown): unknown {
  const json = JSON.stringify(args, (_key, value: unknown) => {
    if (typeof value === 'bigint') return String(value);
    if (types.isSet(value)) return [...value];
    if (types.isMap(value)) return Object.fromEntries(value as Map<string, unknown>);
    const isOpaque = hasOwnToString(value) && Object.keys(value as object).length === 0;
    return isOpaque ? String(value) : value;
  });
  return JSON.parse(json);
}

export function pendingResult({ id, name }: Step): ToolResult {
  return { id, name, text: 'Waiting for an earlier call to be approved.', status: 'pending' };
}

function sharesId({ batch, id }: Step): boolean {
  return (batch.repeatedIds ??= repeatedIds(batch)).has(id);
}

function repeatedIds({ calls }: Batch): Set<string> {
  const seen = new Set<string>();
  const ids = calls.map((call, position) => resultId(call ?? {}, position));
  return new Set(ids.filter((id) => seen.has(id) || !seen.add(id)));
}
