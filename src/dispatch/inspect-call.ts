import type { ToolCall } from '../core/tool-call';
import type { ToolResult } from '../core/tool-result';
import { admit } from './admit';
import { refuse } from './answer';
import { authorize } from './authorize';
import { CallContext } from './call-context';
import { checkDispatchOptions } from './check-options';
import { Halt } from './halts';
import { BatchRecord } from './journal/batch-record';
import { CallRecord } from './journal/call-record';
import { type FoundCall, lookUp, receive, toolNamesOf } from './look-up';
import type { DispatchOptions } from './options';
import { prepare } from './prepare';
import { Slot } from './schedule/schedule';
import { Scope, type View } from './scope';

/** Prepares and admits one call without running it, taking a turn or sending events. */
export async function inspectCall(
  sent: ToolCall,
  view: View,
  { afterWrite, ...options }: DispatchOptions & { afterWrite?: boolean },
): Promise<ToolResult | undefined> {
  checkDispatchOptions(options);
  const scope = new Scope(view, options);
  const call = lookUp(receive(sent, 0, view.unwrap), view.tools, toolNamesOf(view.tools));
  if (!call.tool) return refuse(call, call.problem, undefined, scope).result;

  const turn = view.settings.schedule.apart(options.conversationId);
  const context = new CallContext(call, new Slot(turn), scope);
  let record: CallRecord | undefined;
  try {
    if (options.idempotencyKey !== undefined) {
      const batch = new BatchRecord(options.idempotencyKey, scope);
      await batch.open([call]);
      record = new CallRecord(batch, '0', call, scope, false);
    }
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
    return refuse(call, error, context, scope).result;
  }
  try {
    if (record?.isClaimed && (await record.follow())) return undefined;
    const prepared = await prepare(call, call.sent.arguments, context, scope);
    if (view.settings.approve.length > 0) return void (await authorize(prepared, scope));
    const admitted = await admit(prepared, { record, onlyShow: 'inspect' }, scope);
    return 'result' in admitted ? admitted.result : undefined;
  } catch (error) {
    const { result } = refuse(call, error, context, scope);
    const isInvalid = result.status === 'error' && result.error.code === 'invalid_arguments';
    const mayBecomeValid = afterWrite && isInvalid && view.settings.approve.length === 0;
    return (mayBecomeValid && (await holdAsSent(call, record))) || result;
  }
}

/** Asks for approval of the arguments as the model sent them, if the tool has no more to show. */
async function holdAsSent(
  { id, name, sent, tool }: FoundCall,
  record: CallRecord | undefined,
): Promise<ToolResult | undefined> {
  if (tool.approval !== true || tool.preview || tool.ask) return undefined;
  try {
    await record?.hold('approval', {});
  } catch (error) {
    if (error instanceof Halt) return undefined;
    throw error;
  }
  const approval = { description: tool.info.description, arguments: sent.arguments };
  return { id, name, text: 'Waiting for approval.', status: 'pending', approval };
}
