import { isDeepStrictEqual } from 'node:util';
import type { ModelMessage } from 'ai';
import type { ToolCall } from '../../core/tool-call';
import type { Dispatcher } from '../../dispatch/dispatcher';
import type { HostOptions } from '../hosted-call';

/** Whether the SDK should ask the user. It does only where the dispatcher has nobody to ask. */
export async function needsUserApproval(
  dispatcher: Dispatcher,
  call: ToolCall,
  { state, resolve, conversationId }: HostOptions,
): Promise<boolean> {
  if (!dispatcher.registry.source.find(call.name)?.tool().approval) return false;
  const result = await dispatcher.inspect(call, { state, resolve, conversationId });
  return result?.status === 'pending' && result.approval !== undefined;
}

/**
 * A view that takes the user's approval for what `approve` leaves undecided. Reaching `execute`
 * proves nothing, because the `toolApproval` setting overrides `needsApproval`.
 */
export function withUserApproval(
  dispatcher: Dispatcher,
  call: ToolCall,
  messages: readonly ModelMessage[],
): Dispatcher {
  return dispatcher.with({ approve: () => isApprovedIn(messages, call) || undefined });
}

/** Some providers repeat call ids, so an approval holds only for the very call it was asked for. */
function isApprovedIn(messages: readonly ModelMessage[], call: ToolCall): boolean {
  const last = messages.at(-1);
  if (last?.role !== 'tool') return false;
  if (last.content.some((part) => part.type === 'tool-result' && part.toolCallId === call.id)) {
    return false;
  }
  const said = messages
    .flatMap(({ role, content }) =>
      role === 'assistant' && typeof content !== 'string' ? content : [],
    )
    .filter((part) => part.type === 'tool-call' || part.type === 'tool-approval-request')
    .filter((part) => part.toolCallId === call.id);
  const [asked, request] = said.slice(-2);
  if (asked?.type !== 'tool-call' || request?.type !== 'tool-approval-request') return false;
  const answer = last.content
    .filter((part) => part.type === 'tool-approval-response')
    .find((part) => part.approvalId === request.approvalId);
  return (
    answer?.approved === true &&
    asked.toolName === call.name &&
    isDeepStrictEqual(asked.input, call.arguments)
  );
}
