import { confirmApproval } from './approval';
import { InvalidDecision } from './decision';
import { changed, checkDecision, type PauseKind, storable } from './pause-kind';
import { asJson, hasSameArguments, recordArguments, restorePinned } from './shown-arguments';

/** The client runs the call. What it sends back then stands in for the method. */
export const external: PauseKind = {
  name: 'external',

  async show(call, held, scope) {
    if (!held && !call.tool.external) return undefined;
    if (held) {
      restorePinned(call, held);
      if (!hasSameArguments(call, held)) throw changed('its arguments');
    } else {
      // To hand the call to the client is to run it.
      await confirmApproval(call, scope);
    }
    const answer = call.settled?.question?.answer;
    return {
      pause: {
        external: { arguments: asJson(call.args), ...(answer !== undefined && { answer }) },
      },
      shown: held ?? (await recordArguments(call, scope)),
      waiting: 'Waiting for the client to run the call.',
      unanswerable:
        'The tool runs in the client, which cannot be reached from here. It did not run.',
    };
  },

  async accept(decision, _shown, call, scope) {
    const { tool } = call;
    if (typeof decision === 'object' && 'error' in decision) return { error: decision.error };
    if (typeof decision !== 'object' || !('result' in decision)) {
      throw new InvalidDecision('The call waits for the client. Send { result } or { error }.');
    }
    const { limits } = scope.settings;
    return checkDecision(call, scope, async () => {
      const result = storable(decision.result, limits);
      await scope.waitForCheck(tool.checkOutput?.(result, limits), tool, 'Checking the result');
      return { result };
    });
  },

  apply: (_settled, call) => Promise.resolve(call),
};
