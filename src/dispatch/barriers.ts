import { Refusal, ToolDefinitionError } from '../core/errors';
import type { Answer } from './answer';
import { BEHIND_UNKNOWN, Halt } from './halts';
import type { FoundCall, LookedUpCall } from './look-up';
import type { Lane } from './schedule/lane';
import type { Scope } from './scope';
import type { Course } from './steps';

const BEHIND_FAILURE = new Refusal(
  'aborted',
  'The call was not started, because an earlier write failed.',
);

/** A repeat must find these calls free, and run them in their order. */
const BEHIND_RETRYABLE = new Refusal(
  'aborted',
  'This attempt did not start the call, because an earlier write has to be tried again first.',
  { retryable: true },
);

const CONVERSATION_BLOCKED = new Refusal('aborted', BEHIND_UNKNOWN.message, { retryable: true });

const OWN_STEP = new Refusal('denied', 'The call did not run: a tool cannot call itself.');

/** A read runs beside its neighbours, and again on every repeat. So would its write. */
function writeInsideRead({ name }: FoundCall): Refusal {
  const cause = new ToolDefinitionError(
    `"${name}" is Parallel, and so read-only, but dispatches a write. Make it Sequential.`,
  );
  return new Refusal('internal_error', 'The call did not run: a read cannot make a write.', {
    cause,
  });
}

/** What a batch's earlier calls, and its conversation, mean for the calls still to come. */
export class Barriers {
  constructor(
    readonly course: Course,
    private readonly lane: Lane,
    private readonly scope: Scope,
    /** The call that dispatched the batch through its context, perhaps as a step. */
    private readonly parent: { call: FoundCall; step?: unknown } | undefined,
  ) {
    if (parent && !parent.call.isWrite) course.haltsWrites = writeInsideRead(parent.call);
  }

  /** Why this call may not start, if there is a reason. */
  before(call: LookedUpCall): Refusal | undefined {
    if (this.scope.interrupter.aborted) this.course.halt ??= this.scope.abortedHalt;
    if (this.course.halt) return this.course.halt;
    if (this.parent?.step && call.name === this.parent.call.name) return OWN_STEP;
    if (!call.tool || !call.isWrite || this.course.isPaused) return undefined;
    if (this.lane.isBlocked) this.course.haltsWrites ??= CONVERSATION_BLOCKED;
    return this.course.haltsWrites;
  }

  after(call: LookedUpCall, { result, refusal, mayBeRunning }: Answer): void {
    const { interrupter, options } = this.scope;
    if (refusal instanceof Halt) this.course.halt ??= refusal;
    if (mayBeRunning && !interrupter.aborted) this.course.halt ??= BEHIND_UNKNOWN;
    if (result.status === 'pending') this.course.isPaused = true;
    if (result.status !== 'error' || !call.isWrite) return;
    if (refusal?.retryable && options.idempotencyKey !== undefined && !this.parent?.step)
      this.course.haltsWrites ??= BEHIND_RETRYABLE;
    else if (options.stopOnError) this.course.haltsWrites ??= BEHIND_FAILURE;
  }
}
