import type { AskedQuestion } from '../../registry/tool';
import { digestOf, type Shown } from '../journal/records';
import type { PreparedCall } from '../prepare';
import type { Scope } from '../scope';
import { InvalidDecision } from './decision';
import { changed, checkDecision, type PauseKind, storable } from './pause-kind';

/** The tool's `ask` wants something from the user, which it then finds in `context.answer`. */
export const question: PauseKind = {
  name: 'question',

  async show(call, held, scope) {
    const asked = held ? await askAgain(call, held, scope) : await ask(call, scope);
    if (!asked) return undefined;
    const { message, schema } = asked;
    return {
      pause: { question: { message, schema } },
      shown: { question: digestOf([message, schema]) },
      waiting: 'Waiting for an answer.',
      unanswerable: `The call did not run. It needs an answer, and nobody can be asked here: ${message}`,
    };
  },

  async accept(decision, shown, call, scope) {
    if (typeof decision !== 'object' || !('answer' in decision)) {
      throw new InvalidDecision('The call waits for an answer. Send { answer }.');
    }
    const asked = await askAgain(call, shown, scope);
    return checkDecision(call, scope, async () => {
      const answer = storable(decision.answer, scope.settings.limits);
      await read(asked, answer, call, scope);
      return { answer, covers: shown };
    });
  },

  async apply({ answer, covers = {} }, call, scope) {
    const asked = await askAgain(call, covers, scope);
    call.context.setAnswer(await read(asked, answer, call, scope));
    return call;
  },
};

/** The question that a call's tool has for these arguments, if any. */
export async function ask(call: PreparedCall, scope: Scope): Promise<AskedQuestion | undefined> {
  const { tool, args, context } = call;
  if (!tool.ask) return undefined;
  const asking = async () => tool.ask!(await scope.serviceOf(tool, context), args, context);
  return scope.waitForCheck(asking(), tool, 'Preparing the question');
}

/** An answer belongs to the question that was shown, and to no other. */
async function askAgain(call: PreparedCall, shown: Shown, scope: Scope): Promise<AskedQuestion> {
  const asked = await ask(call, scope);
  if (asked && digestOf([asked.message, asked.schema]) === shown.question) return asked;
  throw changed('its question');
}

function read(asked: AskedQuestion, answer: unknown, { tool }: PreparedCall, scope: Scope) {
  return scope.waitForCheck(asked.read(answer, scope.settings.limits), tool, 'Checking the answer');
}
