import { shownArguments } from '../call';
import { changed } from '../refusals';
import { confirmApproval } from './approval';
import { checkDecision, contentOf, type PauseKind, storable } from './decision';
import { hasSameArguments, recordArguments, restorePinned } from './shown-arguments';

/** The client runs the call. What it sends back then stands in for the method. */
export const external: PauseKind = {
  name: 'external',
  waiting: 'Waiting for the client to run the call.',
  unanswerable: () =>
    'The tool runs in the client, which cannot be reached from here. It did not run.',

  async show(prepared, before) {
    if (!before && !prepared.tool.external) return undefined;
    if (before) {
      restorePinned(prepared, before);
      if (!hasSameArguments(prepared, before)) throw changed('its arguments');
    } else {
      // To hand the call to the client is to run it.
      await confirmApproval(prepared);
    }
    const answer = prepared.settled?.question?.answer;
    return {
      pause: {
        external: { arguments: shownArguments(prepared), ...(answer !== undefined && { answer }) },
      },
      shown: before ?? (await recordArguments(prepared)),
    };
  },

  async accept(decision, _shown, { call, tool }) {
    if (typeof decision === 'object' && 'error' in decision) return { error: decision.error };
    const { limits } = call.settings;
    return checkDecision(call, async () => {
      const result = storable(contentOf(decision), limits);
      await call.check('Checking the result', tool.checkOutput?.(result, limits));
      return { result };
    });
  },

  apply: (_settled, prepared) => Promise.resolve(prepared),
};
