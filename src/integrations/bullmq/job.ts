import type { Handover } from '../../core/handover';
import type { ToolCall, ValidatedCall } from '../../core/tool-call';
import type { ToolContext } from '../../core/tool-context';
import { ExecutionMode } from '../../core/tool-info';
import { tagged, untagged } from './tagged-json';

/** The version of a job and its ticket. Every later release must still read it. */
const VERSION = 1;

/** The data of a job. */
export interface ToolJob extends Handover {
  version: number;
  /** As the model sent it, so that the worker validates it afresh. */
  call: ToolCall;
  /** The caller lets nothing run beside the call, and it must never run twice. */
  sequential: boolean;
  conversationId?: string;
  state?: unknown;
}

/** A job's data, but for the handover that the dispatcher adds. */
export function encodeJob(
  call: ValidatedCall,
  context: ToolContext,
  state: unknown,
): Omit<ToolJob, keyof Handover> {
  return {
    version: VERSION,
    call: { id: context.callId, name: call.name, arguments: tagged(call.rawArguments) },
    sequential: context.tool.executionMode !== ExecutionMode.Parallel,
    conversationId: context.conversationId,
    state: tagged(state),
  };
}

export function decodeJob(data: unknown): ToolJob {
  const job = data as ToolJob | undefined;
  if (job?.version !== VERSION) {
    throw new Error(
      `The job is not a toolbind call of version ${VERSION}. ` +
        'Upgrade workers before callers, and give toolbind a queue of its own.',
    );
  }
  const call = { ...job.call, arguments: untagged(job.call.arguments) };
  return { ...job, call, state: untagged(job.state) };
}
