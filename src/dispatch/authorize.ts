import { Refusal } from '../core/errors';
import { type PreparedCall, validated } from './prepare';
import type { Scope } from './scope';

/**
 * Throws a denial unless every `authorize` hook gives `true`. `runsNext` says that nothing but the
 * tool will act on the call, so that the checks which are part of its run need not be made twice.
 */
export async function authorize(call: PreparedCall, scope: Scope, runsNext = false): Promise<void> {
  const { tool, args, context } = call;
  if (tool.authorize && !runsNext) {
    await scope.waitForCheck(tool.authorize(args, context), tool, 'Checking permission');
  }
  for (const hook of scope.settings.authorize) {
    const asked = hook(validated(call, scope), call.context);
    const verdict: unknown = await scope.waitForCheck(asked, call.tool, 'Checking permission');
    if (verdict === true) continue;
    const reason = typeof verdict === 'string' && verdict.trim();
    throw new Refusal('denied', reason || 'The user may not make this call.');
  }
}
