import { Refusal } from '../../core/errors';
import { isRecord } from '../../json/json-schema';
import { type Prepared, validated } from '../call';

/** Throws a denial unless every `authorize` lets the call go on. Notes the reason for any hold. */
export async function authorize(prepared: Prepared, runsNext = false): Promise<Prepared> {
  const { call, tool, args } = prepared;
  const askTool = () => call.check('Checking permission', tool.authorize?.(args, call.context));
  if (tool.authorize && !runsNext) await askTool();
  let reason: string | undefined;
  for (const hook of call.settings.authorize) {
    const verdict: unknown = await call.check(
      'Checking permission',
      hook(validated(prepared), call.context),
    );
    if (isRecord(verdict) && typeof verdict.ask === 'string') reason ??= verdict.ask;
    else if (verdict !== true) {
      const why = typeof verdict === 'string' && verdict.trim();
      throw new Refusal('denied', why || 'The user may not make this call.');
    }
  }
  if (reason !== undefined && tool.authorize && runsNext) await askTool();
  return reason === prepared.reason ? prepared : { ...prepared, reason };
}
