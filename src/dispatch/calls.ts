import { JournalError, Refusal } from '../core/errors';
import { DEFAULT_LIMITS } from '../core/limits';
import type { Decision, Pause } from '../core/pause';
import { isGeneratedId } from '../core/tool-call';
import { type CallResult, failure, type ToolResult } from '../core/tool-result';
import { decodeArguments } from '../json/arguments';
import { answerReader } from '../registry/behaviour';
import type { ToolSet } from '../registry/tool';
import { render } from '../results';
import { quote, wrongArgument } from '../runtime/messages';
import { withdraw } from './handover';
import {
  BatchRecords,
  isAtWork,
  parentOf,
  type Store,
  untilUnchanged,
} from './journal/batch-records';
import { batchOf } from './journal/journal';
import {
  type CallRecord,
  decodeRecord,
  labelOf,
  type PauseName,
  plainResult,
  type StoredCall,
} from './journal/record';
import type { ReceivedCall } from './look-up';
import { isDecision, NO_DECISION } from './options';
import { assertFits, contentOf, denialOf, InvalidDecision, storable } from './pauses/decision';
import { Closing, denied } from './refusals';
import { asJson } from './secrets';
import type { Settings } from './settings';
import { type CallStatus, hasEnded, STATUSES } from './status';

/** A call as the journal has it, in plain JSON. Times are ISO 8601. */
export interface RecordedCall extends Pause {
  ref: string;
  /** The id that the call's result has. */
  id: string;
  name: string;
  status: CallStatus;
  principal?: string;
  conversationId?: string;
  /** As the model sent them, with secrets masked. Missing if they could not be read. */
  arguments?: unknown;
  /** On a step, such as a call in a script: the `ref` of the call that made it. */
  parent?: string;
  /**
   * The last decision on a pause, or on an unknown outcome. `arguments` are an approver's edit. Only a
   * no has `deny`: its reason, which may be empty.
   */
  decision?: { by?: string; at: string; arguments?: unknown; deny?: string };
  /** What closed a call that did not run, if not a refusal of the call itself. */
  closedBy?: 'no' | 'expiry' | 'settle' | 'overtaking' | 'repeat';
  /** Why the last decision proved invalid, so that the call is `pending` again. */
  problems?: string;
  result?: ToolResult;
  createdAt: string;
  updatedAt: string;
  /** When a `pending` call expires. */
  expiresAt?: string;
}

/** Which calls to list. */
export interface CallQuery {
  status?: CallStatus;
  principal?: string;
  conversationId?: string;
  /** The tool's name. */
  tool?: string;
  /** From 1 to 1,000. Default: 100. */
  limit?: number;
  /** The `next` of the page before. */
  cursor?: string;
}

const LARGEST_PAGE = 1_000;
const REF = /^[\da-f]{32}(\.[\w-]+)*$/;

const RESOLVED_NOT_RUN = 'The call did not run. If it is still wanted, send it again.';

/** The operator's view of a journal. It checks nobody's rights: the application does. */
export class Calls {
  /** @internal */
  private readonly store: Store;

  /** @internal */
  constructor(
    private readonly settings: Settings,
    private readonly tools: ToolSet,
  ) {
    this.store = settings.store;
  }

  /**
   * A page of calls, oldest first. If there are more, pass `next` as the `cursor`. A write that a retried
   * turn has sent again is listed once.
   */
  async list(query: CallQuery = {}): Promise<{ calls: RecordedCall[]; next?: string }> {
    const { status, limit = 100, cursor } = checkQuery(query);
    const [tool, principal, conversationId] = [
      query.tool,
      query.principal,
      query.conversationId,
    ].map(labelOf);
    const filter = { tool, principal, conversationId };
    await this.#catchUp(filter);
    const asked = { ...filter, status, after: Number(cursor ?? 0), limit: limit + 1 };
    const found = (await this.store.ask((journal) => journal.list(asked))).map(decodeRecord);
    const page = found.slice(0, limit);
    const next = found.length > limit && String(page.at(-1)!.sequence);
    const calls: RecordedCall[] = [];
    for (const listed of page) {
      // Read the whole batch to name a step's parent, or to ask an unknown call's receipt.
      const isPlain =
        !listed.path.includes('.') && !(listed.status === 'unknown' && listed.transactional);
      const call = isPlain ? shown(listed) : await this.get(listed.ref!);
      if (call && (!status || call.status === status)) calls.push(call);
    }
    return { calls, ...(next && { next }) };
  }

  /** One call, or nothing if the journal has none under this `ref`. */
  async get(ref: string): Promise<RecordedCall | undefined> {
    const [records, record] = REF.test(ref) ? await BatchRecords.find(ref, this.store) : [];
    return record && shown(record, records);
  }

  /**
   * Ends a `pending` call's pause. It runs nothing: `dispatcher.resume` does, as the requester.
   * Throws a `JournalError` if the decision is invalid, or another was first.
   */
  async decide(
    ref: string,
    decision: Decision,
    { by }: { by?: string | number } = {},
  ): Promise<RecordedCall> {
    if (!isDecision(decision)) throw new TypeError(`The decision ${NO_DECISION}`);
    const who = decidedBy(by);
    const [records, { path }] = await this.#find(ref);
    await untilUnchanged(async () => {
      const record = records.at(path)!;
      const pause = pauseOf(record, records);
      const denial = denialOf(decision);
      // The client may be running an approved call already, so a late no to that approval is void.
      if (denial !== undefined && !(pause === 'external' && record.decision)) {
        await records.close(record, denied(denial, who));
      } else {
        const offered = await this.#checked(decision, pause, record);
        await records.change(record, {
          status: 'decided',
          offered,
          decision: who,
          problems: undefined,
        });
      }
    });
    for (let above = parentOf(path); above; above = parentOf(above)) {
      await untilUnchanged(async () => {
        const parent = records.at(above)!;
        if (parent.status === 'pending') await records.change(parent, { status: 'decided' });
      });
    }
    return (await this.get(ref))!;
  }

  /**
   * Says what became of an `unknown` call. The model reads `result` when the batch is repeated.
   * `{ ran: false }` is refused while the call's method is still at work.
   */
  async resolve(
    ref: string,
    outcome: { ran: true; result?: unknown } | { ran: false },
    { by }: { by?: string | number } = {},
  ): Promise<RecordedCall> {
    if (typeof outcome?.ran !== 'boolean') {
      throw wrongArgument('resolve() needs { ran: true, result } or { ran: false }', outcome);
    }
    const decision = decidedBy(by);
    const [records, { path }] = await this.#find(ref);
    await untilUnchanged(async () => {
      const record = records.at(path)!;
      if (record.status !== 'unknown')
        throw wrongStatus(record, 'Only an unknown call can be resolved');
      if (outcome.ran) {
        const result = this.#resultOf(record, outcome.result);
        const hasSucceeded = result.status === 'ok' || undefined;
        await records.change(record, { status: 'done', result, hasSucceeded, decision });
      } else if (
        isAtWork(record) ||
        !(await this.store.ask(() => withdraw(record, this.settings)))
      ) {
        throw new JournalError(
          'wrong_status',
          "The call's method is still at work, so it may yet take effect.",
        );
      } else {
        await records.close(record, new Closing('aborted', RESOLVED_NOT_RUN, { decision }));
      }
    });
    return (await this.get(ref))!;
  }

  /** Records silence and expiry first, so that each call is listed under its true status. */
  async #catchUp(filter: Pick<CallQuery, 'tool' | 'principal' | 'conversationId'>): Promise<void> {
    const seen = new Set<string>();
    for (;;) {
      const due = await this.store.ask((journal) =>
        journal.list({ ...filter, isDue: true, limit: LARGEST_PAGE }),
      );
      const batches = new Set(due.map(({ ref }) => batchOf(ref)).filter((id) => !seen.has(id)));
      for (const id of batches) await new BatchRecords(id, this.store).load();
      if (batches.size === 0 || due.length < LARGEST_PAGE) return;
      for (const id of batches) seen.add(id);
    }
  }

  async #find(ref: string): Promise<[BatchRecords, CallRecord]> {
    const [records, record] = REF.test(ref) ? await BatchRecords.find(ref, this.store) : [];
    if (!record) throw notFound(ref);
    return [records!, record];
  }

  /** The decision as it is stored, if it is of the right kind and passes its schema. */
  async #checked(decision: Decision, pause: PauseName, record: CallRecord): Promise<Decision> {
    const { limits } = this.store;
    const tool = this.tools.find(record.name)?.tool();
    try {
      assertFits(decision, pause);
      if (typeof decision === 'boolean' || 'error' in decision) return decision;
      const content = storable(contentOf(decision), limits);
      if (pause === 'question') {
        const schema = record.pause?.question?.schema;
        if (schema) await answerReader(schema, record.name).read(content, limits);
        return { answer: content };
      }
      if (pause === 'external') {
        await tool?.checkOutput?.(content, limits);
        return { result: content };
      }
      if (record.isMasked || tool?.secret) {
        throw new JournalError(
          'secret_arguments',
          'The call has secret arguments, so an edit cannot be stored. Use dispatch(), with the calls in hand.',
        );
      }
      if (!tool)
        throw new InvalidDecision(
          `This dispatcher has no tool ${quote(record.name)} to check an edit with.`,
        );
      await tool.read(content, limits);
      return { arguments: content };
    } catch (error) {
      const isInvalid = error instanceof InvalidDecision || error instanceof Refusal;
      throw isInvalid ? new JournalError('invalid_decision', error.message) : error;
    }
  }

  #resultOf({ id, name }: CallRecord, value: unknown = 'The call ran.'): CallResult {
    const rendered = render(value, this.store.limits);
    if ('error' in rendered)
      return { ...failure(id, name, 'tool_error', rendered.error), ran: true };
    return plainResult({ id, name, status: 'ok', value, ...rendered, ran: true });
  }
}

/** What `resume` needs of the batch of the call `ref`. */
export async function storedBatch(ref: string, store: Store) {
  const records = new BatchRecords(REF.test(ref) ? batchOf(ref) : '', store);
  if (records.id) await records.load();
  const { first } = records;
  if (!first || !records.all().some((record) => record.ref === ref)) throw notFound(ref);
  const { idempotencyKey, stopOnError, unansweredTurns, reads } = first.batch!;
  const unrecorded = reads.filter(({ path }) => !records.at(path));
  const isNeeded = ({ status }: CallRecord) => !hasEnded(status) && status !== 'running';
  return {
    ...{ idempotencyKey, stopOnError, unansweredTurns, conversationId: first.conversationId },
    calls: [...records.calls(), ...unrecorded]
      .map(received)
      .sort((a, b) => a.position - b.position),
    lacksArguments: [...records.calls().filter(isNeeded), ...unrecorded].some(
      ({ isMasked }) => isMasked,
    ),
  };
}

function received({ path, id, name, standIn, caller, arguments: args }: StoredCall): ReceivedCall {
  const sent = { id: isGeneratedId(id) ? undefined : id, name, arguments: args };
  return { sent, position: Number(path), id, name, standIn, caller };
}

function shown(record: CallRecord, records?: BatchRecords): RecordedCall {
  const {
    ref,
    id,
    name,
    status,
    principal,
    conversationId,
    path,
    problems,
    result,
    offered,
    settled,
  } = record;
  const time = (ms: number | undefined) =>
    ms === undefined ? undefined : new Date(ms).toISOString();
  const edit = typeof offered === 'object' && 'arguments' in offered ? offered : settled?.approval;
  // A tool that is `pending` at a step has no pause of its own to decide.
  const isAtStep = status === 'pending' && !openPause(record);
  const call: RecordedCall = {
    ...{ ref: ref!, id, name, status, principal, conversationId },
    arguments: record.arguments && asJson(decodeArguments(record.arguments, WIDEST_LIMITS)),
    parent: records?.at(parentOf(path))?.ref,
    ...(!isAtStep && record.pause),
    decision: record.decision && { ...record.decision, arguments: edit?.arguments },
    ...{ problems, result, closedBy: record.closedBy },
    createdAt: time(record.createdAt ?? Date.now())!,
    updatedAt: time(record.updatedAt ?? Date.now())!,
    expiresAt: status === 'pending' && !isAtStep ? time(record.dueAt) : undefined,
  };
  return JSON.parse(JSON.stringify(call)) as RecordedCall;
}

/** Stored arguments were within the limits of the dispatcher that stored them. */
const WIDEST_LIMITS = { ...DEFAULT_LIMITS, maxArgumentBytes: Infinity, maxDepth: 512 };

const openPause = ({ shown, settled }: CallRecord) =>
  (['question', 'approval', 'external'] as const).find(
    (pause) => shown?.[pause] && !settled?.[pause],
  );

function pauseOf(record: CallRecord, records: BatchRecords): PauseName {
  if (record.status !== 'pending') throw wrongStatus(record, 'Only a pending call can be decided');
  const pause = openPause(record);
  if (pause) return pause;
  // A tool's `ref` never decides its step, or a second click would decide the next step too.
  const step = records.stepsOf(record).find(({ status }) => status === 'pending');
  const which = step ? `: ${step.sameAs ?? step.ref}` : '';
  throw new JournalError(
    'invalid_decision',
    `The call waits for one of its steps. Decide that${which}.`,
  );
}

function wrongStatus({ status, closedBy, decision }: CallRecord, rule: string): JournalError {
  const by = decision?.by === undefined ? '' : ` by ${quote(decision.by)}`;
  const closings = {
    no: `was denied${by}`,
    expiry: 'has expired',
    settle: 'was closed when its conversation moved on',
    overtaking: 'was overtaken by a later write',
    repeat: 'was taken for a repeat of an earlier write',
  };
  const why = closedBy ? closings[closedBy] : `is ${status}${by && `, and was last decided${by}`}`;
  return new JournalError('wrong_status', `${rule}. This one ${why}.`);
}

const notFound = (ref: unknown) =>
  new JournalError(
    'not_found',
    `The journal has no call ${quote(String(ref))}, or no longer keeps it.`,
  );

function decidedBy(by: unknown): { by?: string; at: string } {
  if (by !== undefined && typeof by !== 'string' && typeof by !== 'number') {
    throw wrongArgument('"by" must be text, such as String(user.id)', by);
  }
  return { by: by === undefined ? undefined : String(by), at: new Date().toISOString() };
}

/** Refuses an unknown or empty condition, which would list other people's calls. */
function checkQuery(query: CallQuery): CallQuery {
  const { status, limit = 1, cursor, ...labels } = query;
  for (const [name, value] of Object.entries(labels)) {
    if (!['tool', 'principal', 'conversationId'].includes(name)) {
      throw new TypeError(`calls.list() has no option ${quote(name)}.`);
    }
    if (value !== undefined && typeof value !== 'string')
      throw wrongArgument(`"${name}" must be a string`, value);
  }
  if ('principal' in query && query.principal === undefined) {
    throw new TypeError('"principal" is undefined. To list the calls of all users, leave it out.');
  }
  if (status !== undefined && !STATUSES.includes(status)) {
    throw wrongArgument(`"status" must be one of ${STATUSES.join(', ')}`, status);
  }
  if (!Number.isInteger(limit) || limit < 1 || limit > LARGEST_PAGE) {
    throw new RangeError(`limit must be a whole number from 1 to ${LARGEST_PAGE}.`);
  }
  if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) {
    throw wrongArgument('"cursor" must be the "next" of an earlier page', cursor);
  }
  return query;
}
