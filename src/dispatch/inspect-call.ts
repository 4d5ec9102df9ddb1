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
import { lookUp, receive, toolNamesOf } from './look-up';
import type { DispatchOptions } from './options';
import { prepare } from './prepare';
import { Slot } from './schedule/schedule';
import { Scope, type View } from './scope';

/** Prepares and admits one call without running it, taking a turn or sending events. */
export async function inspectCall(
  sent: ToolCall,
  view: View,
  options: DispatchOptions,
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
      record = new CallRecord(batch, '0', call, scope);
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
    return refuse(call, error, context, scope).result;
  }
}
