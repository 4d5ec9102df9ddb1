import { quote } from '../../core/excerpt';
import { Refusal } from '../../core/refusal';
import { resultId } from '../../core/tool-call';
import type { Batch } from '../batch';
import type { DispatchOptions } from '../options';
import { JournalAccess } from './journal-access';
import { Ledger } from './ledger';
import { decodeHeader, encodeHeader, FIELD, fingerprintOf } from './records';

export function checkReplayOptions({ idempotencyKey, decisions }: DispatchOptions): void {
  if (
    idempotencyKey !== undefined &&
    (typeof idempotencyKey !== 'string' || idempotencyKey === '')
  ) {
    throw new TypeError('idempotencyKey must be a string that is not empty.');
  }
  if (decisions === undefined) return;
  if (idempotencyKey === undefined) {
    throw new TypeError('decisions need the idempotencyKey under which the batch was paused.');
  }
  if (Object.values(decisions).some((decision) => typeof decision !== 'boolean')) {
    throw new TypeError('Each of the decisions must be true or false.');
  }
}

/**
 * Finds or starts a batch's record. Throws if the calls or decisions are not that record's, and
 * halts the batch if the journal cannot be reached.
 */
export async function openLedger(
  batch: Batch,
  idempotencyKey: string,
): Promise<Ledger | undefined> {
  const { calls, settings } = batch;
  const resumes = batch.options.decisions !== undefined;
  const decided = Object.keys(batch.options.decisions ?? {});
  if (calls.length === 0 && decided.length === 0) return undefined;
  const journal = new JournalAccess(batch, idempotencyKey);
  const fingerprint = fingerprintOf(calls, settings.limits);
  let fields: Record<string, string>;
  try {
    // A resume never creates the record: had it expired, its writes would all look new.
    if (!resumes) await journal.create(FIELD.header, encodeHeader(fingerprint));
    fields = await journal.read();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }

  const key = `idempotencyKey ${quote(idempotencyKey, 100)}`;
  const header = fields[FIELD.header];
  if (header !== undefined && decodeHeader(header) !== fingerprint) {
    throw new Error(
      `${key} was used for other calls. Pass the same calls unchanged, or a new key.`,
    );
  }
  if (resumes && !calls.some((_, position) => FIELD.held(position) in fields)) {
    throw new Error(
      `The journal has no paused batch under ${key}, so nothing was run. Its record has expired, ` +
        'or it has another conversationId, or it was paused in a process with another journal. ' +
        'A first attempt takes no decisions.',
    );
  }
  const ids = new Set(calls.map((call, position) => resultId(call ?? {}, position)));
  const stray = decided.find((id) => !ids.has(id));
  if (stray !== undefined)
    throw new Error(`decisions names ${quote(stray)}, which is no result's id.`);
  return new Ledger(journal, fields);
}
