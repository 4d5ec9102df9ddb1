import { type CallResult, EDIT_NOTE } from '../../core/tool-result';
import { finalValue, toPlain } from '../../results';
import { excerpt } from '../../runtime/messages';
import { type Call, prepare, type Prepared, shownArguments } from '../call';
import { digestOf, type Settled, type Shown } from '../journal/record';
import { changed, withNote } from '../refusals';
import { authorize } from './authorize';
import { checkDecision, contentOf, InvalidDecision, type PauseKind, storable } from './decision';
import { ask } from './question';
import { hasSameArguments, recordArguments, restorePinned } from './shown-arguments';

const LONGEST_EDIT_NOTE = 10_000;

/** A person must say yes to the call's description, arguments and preview. */
export const approval: PauseKind = {
  name: 'approval',
  waiting: 'Waiting for approval.',
  unanswerable: ({ approval }) =>
    `The call needs approval, and nobody can give it here. It did not run. ${approval!.reason ?? ''}`.trim(),

  async show(prepared, before) {
    if (!before && !(await needsApproval(prepared))) return undefined;
    const { shown, preview } = before
      ? { shown: before, preview: await confirm(prepared, before) }
      : await describe(prepared);
    const { call, tool, reason } = prepared;
    const more = {
      ...(preview !== undefined && { preview }),
      ...(reason !== undefined && { reason }),
    };
    const { description } = tool.info;
    const approval = {
      description,
      arguments: shownArguments(prepared),
      ...(call.secrets?.inJson(more) ?? more),
    };
    return { pause: { approval }, shown };
  },

  async accept(decision, shown, prepared) {
    if (decision === true) return { covers: shown };
    const { call } = prepared;
    // The edit was made with the original in view, so that must still hold.
    await confirm(prepared, shown);
    return checkDecision(call, async () => {
      const edit = storable(contentOf(decision), call.settings.limits);
      const edited = await withArguments(
        prepared,
        call.secrets?.restored(edit, call.sent.arguments) ?? edit,
      );
      if (edited.reason !== undefined && !shown.hasReason) {
        throw new InvalidDecision(`These arguments need another approval: ${edited.reason}`);
      }
      const unasked = !prepared.settled?.question && (await ask(edited));
      if (unasked)
        throw new InvalidDecision(`These arguments leave a question open: ${unasked.message}`);
      const covers = { ...(await describe(edited)).shown, hasReason: shown.hasReason };
      return {
        arguments: call.tool!.secret ? call.secrets!.inSent(edited.rawArguments) : edit,
        covers,
      };
    });
  },

  async apply(settled, prepared) {
    const approved =
      'arguments' in settled
        ? await withArguments(prepared, editedArguments(prepared.call, settled))
        : prepared;
    restorePinned(approved, settled.covers ?? {});
    return approved;
  },
};

/** Throws a denial if an approved call is no longer what was approved. Ask just before it runs. */
export async function confirmApproval(prepared: Prepared): Promise<void> {
  const covers = prepared.settled?.approval?.covers;
  if (covers) await confirm(prepared, covers);
}

/** Whether the approver gave arguments in place of the model's. */
export function wasEdited({ settled }: Prepared): boolean {
  return settled?.approval !== undefined && 'arguments' in settled.approval;
}

/** The arguments that an approval is for. A stored edit lacks its secrets, which the caller brings. */
export function editedArguments(call: Call, settled: Settled | undefined): unknown {
  const { sent, decision, tool } = call;
  if (!settled || !('arguments' in settled)) return sent.arguments;
  if (!tool?.secret) return settled.arguments;
  const isEdit = typeof decision === 'object' && 'arguments' in decision;
  const source = isEdit
    ? call.secrets!.restored(decision.arguments, sent.arguments)
    : sent.arguments;
  return call.secrets!.restored(settled.arguments, source);
}

/** Adds an approver's edit to a result, or the model would report its own arguments to the user. */
export function withEditNote(result: CallResult, prepared: Prepared): CallResult {
  if (!wasEdited(prepared) || result.status === 'pending') return result;
  const edit = prepared.settled!.approval!.arguments;
  const json = typeof edit === 'string' ? edit : JSON.stringify(edit);
  return withNote(result, `${EDIT_NOTE} ${excerpt(json, LONGEST_EDIT_NOTE).replaceAll('\n', ' ')}`);
}

/** Whether `authorize` or the tool asks for approval. A tool's rule has no timeout: it may ask a person. */
async function needsApproval({ call, tool, args, reason }: Prepared): Promise<boolean> {
  const rule = tool.approval;
  if (reason !== undefined || typeof rule !== 'function')
    return reason !== undefined || rule === true;
  return call.batch.interrupter.wait(rule(args, call.context));
}

async function withArguments({ call, settled }: Prepared, raw: unknown): Promise<Prepared> {
  call.secrets?.learn(raw);
  return authorize({ ...(await prepare(call, raw)), settled });
}

async function describe(prepared: Prepared) {
  const { tool, reason } = prepared;
  const shown = await recordArguments(prepared);
  const preview = await previewOf(prepared);
  shown.description = digestOf(tool.info.description);
  if (tool.preview) shown.preview = digestOf(preview, shown.salt);
  if (tool.revision) shown.definition = digestOf(tool.revision);
  if (reason !== undefined) shown.hasReason = true;
  return { shown, preview };
}

/** Gives the call's preview, having checked that all is as it was `shown`. */
async function confirm(prepared: Prepared, shown: Shown): Promise<unknown> {
  const { tool } = prepared;
  const differs = (digest: string | undefined, value: unknown) =>
    digest && digest !== digestOf(value);
  if (differs(shown.definition, tool.revision)) throw changed("its tool's definition");
  if (differs(shown.description, tool.info.description)) throw changed('its description');
  restorePinned(prepared, shown);
  if (!hasSameArguments(prepared, shown)) throw changed('its arguments');
  const preview = await previewOf(prepared);
  const now = tool.preview && digestOf(preview, shown.salt);
  // A version 1 pause has no digests at all, so a missing one for the preview is no change.
  if (shown.arguments !== undefined && shown.preview !== now) throw changed('its preview');
  return preview;
}

/** The tool's preview. It leaves the process, so what `@Exclude` hides in a result is hidden here too. */
async function previewOf({ call, tool, args }: Prepared): Promise<unknown> {
  if (!tool.preview) return undefined;
  const previewing = async () =>
    finalValue(tool.preview!(await call.batch.serviceOf(call), args, call.context));
  return toPlain(await call.check('Preparing the preview', previewing()));
}
