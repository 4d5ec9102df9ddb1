// The supervisor's view of all conversations. It is read from the journal, and stores nothing.
import type { Calls, RecordedCall } from 'toolbind';
import { dollars, type RefundDto, type Shop } from './shop';

/** Every call that has paused, oldest first: those that wait, and the history of the others. */
export async function inboxOf(calls: Calls, shop: Shop) {
  const paused: RecordedCall[] = [];
  let cursor: string | undefined;
  do {
    const page = await calls.list({ cursor });
    paused.push(...page.calls.filter((call) => call.approval ?? call.question));
    cursor = page.next;
  } while (cursor);

  return paused.map((call) => ({
    ref: call.ref,
    status: call.status,
    title: titleOf(call),
    approval: call.approval,
    changes: changesOf(call, shop),
    outcome: outcomeOf(call),
    at: call.decision?.at ?? call.updatedAt,
  }));
}

/** Says who ended a pause, how, and what came of it. A call that waits or never paused has none. */
export function outcomeOf(call: RecordedCall): string | undefined {
  const { status, decision, result } = call;
  if (status === 'pending' || !(call.approval ?? call.question)) return undefined;
  if (!decision) return 'Withdrawn before anyone decided. Nothing was done.';

  const { by, deny } = decision;
  if (deny !== undefined) {
    if (call.question) return `${by} cancelled it.`;
    return deny ? `${by} denied it: ${deny}` : `${by} denied it.`;
  }
  const edit = decision.arguments as RefundDto | undefined;
  const amount = edit ? `${dollars(edit.cents)} of it` : 'it';
  const decided = call.question ? `${by} answered` : `${by} approved ${amount}`;
  if (status === 'not_run') return `${decided}, but the order had changed. Nothing was paid.`;
  if (status === 'unknown') return `${decided}. Whether it went through is not known.`;
  if (!result) return `${decided}. It is under way.`;
  return `${decided}. ${result.status === 'ok' ? String(result.value) : 'It failed.'}`;
}

function titleOf({ principal, approval, arguments: sent }: RecordedCall): string {
  if (!approval) return `${(sent as { order: string }).order}, ${principal}: a replacement`;
  const { order, cents } = approval.arguments as RefundDto;
  return `${order}, ${principal}: a refund of ${dollars(cents)}`;
}

/** How the order differs from a refund's preview. toolbind runs no yes to a preview that changed. */
function changesOf({ approval, principal, result }: RecordedCall, shop: Shop): string[] {
  if (!approval || !principal || result?.ran) return [];
  const shown = approval.preview as Record<string, string>;
  return Object.entries(shop.refundTerms((approval.arguments as RefundDto).order, principal))
    .filter(([name, now]) => now !== shown[name])
    .map(([name, now]) => `${name} was ${shown[name]}, and is now ${now}.`);
}
