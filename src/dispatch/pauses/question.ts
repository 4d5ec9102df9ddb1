import { randomUUID } from 'node:crypto';
import type { AskedQuestion } from '../../registry/tool';
import type { Call, Prepared } from '../call';
import { digestOf, type Shown } from '../journal/record';
import { changed } from '../refusals';
import { checkDecision, contentOf, type PauseKind, storable } from './decision';

/** The tool's `ask` wants something from the user, which it then finds in `context.answer`. */
export const question: PauseKind = {
  name: 'question',
  waiting: 'Waiting for an answer.',
  unanswerable: ({ question }) =>
    `The call did not run. It needs an answer, and nobody can be asked here: ${question!.message}`,

  async show(prepared, before) {
    const asked = before ? await askAgain(prepared, before) : await ask(prepared);
    if (!asked) return undefined;
    const { message, schema } = asked;
    const { secrets } = prepared.call;
    const salt = before ? before.salt : secrets && randomUUID();
    return {
      pause: { question: { message: secrets?.inText(message) ?? message, schema } },
      shown: { salt, question: digestOf([message, schema], salt) },
    };
  },

  async accept(decision, shown, prepared) {
    const { call } = prepared;
    const asked = await askAgain(prepared, shown);
    return checkDecision(call, async () => {
      const answer = storable(contentOf(decision), call.settings.limits);
      await readAnswer(asked, answer, call);
      return { answer, covers: shown };
    });
  },

  async apply({ answer, covers = {} }, prepared) {
    const { call } = prepared;
    call.context.answer = await readAnswer(await askAgain(prepared, covers), answer, call);
    return prepared;
  },
};

/** The question that a call's tool has for these arguments, if any. */
export async function ask({ call, tool, args }: Prepared): Promise<AskedQuestion | undefined> {
  if (!tool.ask) return undefined;
  const asking = async () => tool.ask!(await call.batch.serviceOf(call), args, call.context);
  return call.check('Preparing the question', asking());
}

/** The question as it was shown. Throws a denial if it has changed, since an answer is to no other. */
async function askAgain(prepared: Prepared, shown: Shown): Promise<AskedQuestion> {
  const asked = await ask(prepared);
  if (asked && digestOf([asked.message, asked.schema], shown.salt) === shown.question) return asked;
  throw changed('its question');
}

const readAnswer = (asked: AskedQuestion, answer: unknown, call: Call) =>
  call.check('Checking the answer', asked.read(answer, call.settings.limits));
