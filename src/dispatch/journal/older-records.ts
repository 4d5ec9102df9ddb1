// Reads what toolbind 0.1 (version 1) and 0.2 (version 2) stored: for each batch, a set of text
// fields. They hold no arguments, so a batch is converted when an attempt brings its calls.
//
//   batch                 { version, fingerprint }
//   held:P[:pause]        a `Shown`, or "1" in version 1. Without a suffix it is the approval's.
//   settled:P:pause       a `Settled`
//   claim:P[:round]       some attempt took the call. After a `retry` the next round follows.
//   result:P[:round]      { result, ran, unfinished, retry }
//   step:P                { fingerprint, write }
//   remembered:P:name     JSON
//
// P is the call's path.
import type { CallResult, ErrorCode, ToolResult } from '../../core/tool-result';
import { NO_REPORT, unknownOutcome } from '../refusals';
import { type Note, parentOf } from './batch-records';
import {
  type BatchHeader,
  callKey,
  type CallRecord,
  type PauseName,
  type RecordBody,
  unknownVersion,
} from './record';

type Fields = Readonly<Record<string, string>>;

interface OlderResult {
  result: ToolResult;
  ran?: CallResult['ran'];
  unfinished: boolean;
  retry?: true;
}

const PAUSES: PauseName[] = ['question', 'approval', 'external'];

/** Version 1 did not record whether the tool ran. With one of these codes it may have. */
const LATE_CODES: ErrorCode[] = ['tool_error', 'internal_error', 'timeout', 'aborted'];

const parse = <T>(json: string | undefined) =>
  json === undefined ? undefined : (JSON.parse(json) as T);

/** A batch's fields as records, given a draft for each of its calls. */
export function adoptOlder(
  fields: Fields,
  drafts: readonly CallRecord[],
  { idempotencyKey }: Pick<BatchHeader, 'idempotencyKey'>,
) {
  const { version, fingerprint } = parse<{ version: number; fingerprint: string }>(fields.batch)!;
  if (version !== 1 && version !== 2) throw unknownVersion(version);

  const byPath = new Map(drafts.map((draft) => [draft.path, draft]));
  const stepPaths = after('step:', fields).sort((a, b) => a.length - b.length);
  for (const path of stepPaths) {
    const parent = byPath.get(parentOf(path));
    if (parent) byPath.set(path, stepDraft(path, parent, fields, idempotencyKey));
  }
  const all = [...byPath.values()].map((draft) => ({ ...draft, ...stateOf(draft, fields) }));
  const needsRecord = ({ isWrite, status, path }: CallRecord) =>
    isWrite || status !== 'waiting' || path.includes('.');
  const notes = after('remembered:', fields).map((rest): Note => ({
    path: rest.replace(':', '~'),
    remembered: parse(fields[`remembered:${rest}`]),
  }));
  const [records, reads] = [all.filter(needsRecord), all.filter((each) => !needsRecord(each))];
  return { version, digest: fingerprint, records, reads, notes };
}

const after = (prefix: string, fields: Fields) =>
  Object.keys(fields)
    .filter((field) => field.startsWith(prefix))
    .map((field) => field.slice(prefix.length));

/** A step's arguments, and a read's name, are not known until its tool makes it again. */
function stepDraft(
  path: string,
  parent: CallRecord,
  fields: Fields,
  idempotencyKey: string,
): CallRecord {
  const step = parse<{ fingerprint: string; write?: string }>(fields[`step:${path}`])!;
  const { principal, conversationId } = parent;
  const [id, name] = [`${parent.id}/${path}`, step.write ?? ''];
  return {
    ...{ path, id, name, principal, conversationId },
    ...{ revision: 0, status: 'waiting', isMasked: true, isWrite: step.write !== undefined },
    key: callKey(conversationId, idempotencyKey, { position: 0, id, name }),
    fingerprint: { digest: step.fingerprint },
  };
}

function stateOf(draft: CallRecord, fields: Fields): Partial<RecordBody> {
  const { path } = draft;
  const shown: NonNullable<RecordBody['shown']> = {};
  const settled: Partial<Record<PauseName, object>> = {};
  for (const pause of PAUSES) {
    const held = fields[pause === 'approval' ? `held:${path}` : `held:${path}:${pause}`];
    if (held !== undefined) shown[pause] = held === '1' ? {} : parse(held);
    const decision = parse<object>(fields[`settled:${path}:${pause}`]);
    if (decision) settled[pause] = decision;
  }
  const pauses = Object.keys(shown) as PauseName[];
  const open = { ...(pauses.length > 0 && { shown }), settled, problem: undefined };

  const inRound = (field: string, round: number) =>
    fields[round === 0 ? `${field}:${path}` : `${field}:${path}:${round}`];
  let isAtStep = false;
  for (let round = 0; inRound('claim', round) !== undefined; round++) {
    const recorded = parse<OlderResult>(inRound('result', round));
    if (!recorded) return { ...open, status: 'unknown', result: unknownOutcome(draft, NO_REPORT) };
    if (!recorded.retry) return { ...open, ...outcomeOf(recorded) };
    isAtStep = recorded.result.status === 'pending';
  }
  if (isAtStep || pauses.some((pause) => !settled[pause])) return { ...open, status: 'pending' };
  return { ...open, status: Object.keys(settled).length > 0 ? 'decided' : 'waiting' };
}

function outcomeOf({ result, ran: recorded, unfinished }: OlderResult): Partial<RecordBody> {
  const guessed =
    result.status !== 'error' || (LATE_CODES.includes(result.error.code) && 'unknown');
  const ran = recorded ?? guessed;
  const status = unfinished ? 'unknown' : ran === false ? 'not_run' : 'done';
  return { status, result: { ...result, ran } };
}
