import type { Handover } from '../core/handover';
import type { CallRecord, Settlements } from './journal/record';
import type { Settings } from './settings';

/**
 * What is in `Handover.details`. It is stored in queues, so it may only gain optional parts. A part
 * that an older reader must not ignore also needs a new version of the BullMQ job.
 */
export interface Details {
  idempotencyKey?: string;
  principal?: string;
  /** Names the receipt of a transactional call. */
  receipt?: string;
  /** An earlier attempt took the call up, so a refusal of its caller is not final. */
  isRepeat?: true;
  /** A tool made the call, as a step, and gets its result whole. */
  isStep?: true;
  /** The keys that the caller holds for the call. */
  locks?: string[];
  settled?: Settlements;
  /** After an edit: what the model sent, which is what a question was about. */
  modelArguments?: unknown;
  /** What the sender's middleware gave in `onHandOver`. */
  carried?: Readonly<Record<string, string>>;
}

export function handoverOf(via: string, details: Details): Handover {
  const approved = details.settled?.approval !== undefined;
  return { approved, via, details: JSON.stringify(details) };
}

/** A handover that only says `approved` stands for a yes, with nothing to compare the call to. */
export function detailsOf(handover: Handover | undefined): Details {
  if (!handover) return {};
  const details = JSON.parse(handover.details ?? '{}') as Details;
  const approval = handover.approved === true ? (details.settled?.approval ?? {}) : undefined;
  return { ...details, settled: { ...details.settled, approval } };
}

/**
 * Takes back an unknown call whose process may have handed it over. Says whether nothing is left
 * that could still run it.
 */
export async function withdraw({ key }: CallRecord, { middleware }: Settings): Promise<boolean> {
  const answers = middleware.map(async (layer) => (await layer.withdraw?.(key)) ?? true);
  return (await Promise.all(answers)).every(Boolean);
}
