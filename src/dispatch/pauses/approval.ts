import { finalValue, toPlain } from '../../results';
import { authorize } from '../authorize';
import { digestOf, type Shown } from '../journal/records';
import { prepare, type PreparedCall } from '../prepare';
import type { Scope } from '../scope';
import { InvalidDecision } from './decision';
import { changed, checkDecision, type PauseKind, storable } from './pause-kind';
import { ask } from './question';
import { asJson, hasSameArguments, recordArguments, restorePinned } from './shown-arguments';

/** A person must say yes to the call's arguments and preview. */
export const approval: PauseKind = {
  name: 'approval',

  async show(call, held, scope) {
    if (!held && !(await needsApproval(call, scope))) return undefined;
    const { shown, preview } = held
      ? { shown: held, preview: await confirm(call, held, scope) }
      : await describe(call, scope);
    const { description } = call.tool.info;
    return {
      pause: {
        approval: {
          description,
          arguments: asJson(call.args),
          ...(preview !== undefined && { preview }),
        },
      },
      shown,
      waiting: 'Waiting for approval.',
      unanswerable: 'The call needs approval, and nobody can give it here. It did not run.',
    };
  },

  async accept(decision, shown, call, scope) {
    if (decision === true) return { covers: shown };
    if (typeof decision !== 'object' || !('arguments' in decision)) {
      throw new InvalidDecision(
        'The call waits for approval. Send true, false, { deny } or { arguments }.',
      );
    }
    // The edit was made with the original in view, so that must still hold.
    await confirm(call, shown, scope);
    return checkDecision(call, scope, async () => {
      const raw = storable(decision.arguments ?? null, scope.settings.limits);
      const edited = await withArguments(call, raw, scope);
      const unasked = !call.settled?.question && (await ask(edited, scope));
      if (unasked)
        throw new InvalidDecision(`These arguments leave a question open: ${unasked.message}`);
      return { arguments: edited.rawArguments, covers: (await describe(edited, scope)).shown };
    });
  },

  async apply(settled, call, scope) {
    const approved =
      'arguments' in settled ? await withArguments(call, settled.arguments, scope) : call;
    restorePinned(approved, settled.covers ?? {});
    return approved;
  },
};

/** Throws a denial if an approved call is no longer what was approved. Ask just before it runs. */
export async function confirmApproval(call: PreparedCall, scope: Scope): Promise<void> {
  const covers = call.settled?.approval?.covers;
  if (covers) await confirm(call, covers, scope);
}

/** Whether the approver gave arguments in place of the model's. */
export function wasEdited({ settled }: PreparedCall): boolean {
  return settled?.approval !== undefined && 'arguments' in settled.approval;
}

/** A rule may itself ask a person, so it has no timeout. */
async function needsApproval(
  { tool, args, context }: PreparedCall,
  scope: Scope,
): Promise<boolean> {
  const rule = tool.approval;
  return typeof rule === 'function' ? scope.wait(rule(args, context)) : rule === true;
}

async function withArguments(
  call: PreparedCall,
  raw: unknown,
  scope: Scope,
): Promise<PreparedCall> {
  // Read as "no arguments", an edit that a form failed to fill in would run on the defaults.
  if (raw === null) throw new InvalidDecision('{ arguments } needs all of the new arguments.');
  const edited = { ...(await prepare(call, raw, call.context, scope)), settled: call.settled };
  await authorize(edited, scope);
  return edited;
}

async function describe(call: PreparedCall, scope: Scope) {
  const shown = await recordArguments(call, scope);
  const preview = await previewOf(call, scope);
  if (call.tool.preview) shown.preview = digestOf(preview);
  if (call.tool.revision) shown.definition = digestOf(call.tool.revision);
  return { shown, preview };
}

/** Gives the call's preview, having checked that it and the arguments are what was `shown`. */
async function confirm(call: PreparedCall, shown: Shown, scope: Scope): Promise<unknown> {
  if (shown.definition !== undefined && shown.definition !== digestOf(call.tool.revision))
    throw changed("its tool's definition");
  restorePinned(call, shown);
  if (!hasSameArguments(call, shown)) throw changed('its arguments');
  const preview = await previewOf(call, scope);
  if (shown.preview !== undefined && shown.preview !== digestOf(preview))
    throw changed('its preview');
  return preview;
}

/** It leaves the process, so what `@Exclude` hides in a result is hidden here too. */
async function previewOf({ tool, args, context }: PreparedCall, scope: Scope): Promise<unknown> {
  if (!tool.preview) return undefined;
  const previewing = async () =>
    finalValue(tool.preview!(await scope.serviceOf(tool, context), args, context));
  return toPlain(await scope.waitForCheck(previewing(), tool, 'Preparing the preview'));
}
