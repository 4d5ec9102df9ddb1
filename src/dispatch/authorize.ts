import { Refusal } from '../core/refusal';
import { type PreparedCall, validated } from './prepare';
import type { Scope } from './scope';

/** Throws a denial unless every `authorize` hook gives `true`. */
export async function authorize(call: PreparedCall, scope: Scope): Promise<void> {
  for (const hook of scope.settings.authorize) {
    const asked = hook(validated(call, scope), call.context);
    const verdict: unknown = await scope.waitForCheck(asked, call.tool, 'Checking permission');
    if (verdict === true) continue;
    const reason = typeof verdict === 'string' && verdict.trim();
    throw new Refusal('denied', reason || 'The user may not make this call.');
  }
}
