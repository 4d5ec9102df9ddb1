import type { ToolCall } from '../../core/tool-call';
import { type Ending, endingOf, FAILED, REFUSED, withEnding, worstOf } from '../calls/cut-off';
import { type Maybe, readCall, wrongReply } from '../calls/read-call';
import type { ChatChoice, ChatCompletion, ChatContent, ChatToolCall } from './types';

export const CLEAN = [
  ...['stop', 'tool_calls', 'function_call'],
  // Compatible servers pass on the word of the model behind them.
  ...['tool_call', 'tool_use', 'end_turn', 'stop_sequence', 'eos', 'eos_token'],
  ...['completed', 'complete', 'pause_turn'],
];

const IN_FURTHER_CHOICE = {
  code: 'malformed_call',
  message:
    'This call came in a further choice, which may be an alternative to the first, so it did not ' +
    'run. If it is still needed, send it again.',
} as const;

/** A gateway may say `tool_calls` of a reply that the model behind it did not finish. */
export function choiceEnding(choice: ChatChoice, content: Maybe<ChatContent>): Ending {
  if (choice.error) return FAILED;
  if (content?.refusal) return REFUSED;
  const reasons = [choice.finish_reason, choice.native_finish_reason];
  return worstOf(reasons.map((reason) => (reason ? endingOf(reason, CLEAN) : 'clean')));
}

/** Mistral leaves the type out. */
export const isFunctionCall = ({ type }: ChatToolCall) => !type || type === 'function';

export const isCompletion = (completion: ChatCompletion) => Boolean(completion?.choices);

/** Some gateways spread one reply over several choices. A real alternative has its own index. */
export function ownChoices({ choices }: ChatCompletion): ChatCompletion['choices'] {
  return choices.filter(({ index }) => (index ?? 0) === (choices[0]?.index ?? 0));
}

/** Some servers fill in `function_call` beside `tool_calls`, blank or as a copy. */
export function callsIn(message: Maybe<ChatContent>): readonly ChatToolCall[] {
  const { tool_calls, function_call } = message ?? {};
  if (tool_calls?.length) return tool_calls;
  return function_call?.name || function_call?.arguments ? [{ function: function_call }] : [];
}

export function completionEnding(completion: ChatCompletion): Ending {
  if (completion.error || completion.choices.length === 0) return FAILED;
  return worstOf(ownChoices(completion).map((choice) => choiceEnding(choice, choice.message)));
}

export function parse(completion: ChatCompletion): ToolCall[] {
  if (!isCompletion(completion))
    throw wrongReply('openaiChat', 'a completion, with its "choices"', completion);
  const [first = [], ...further] = ownChoices(completion)
    .map(({ message }) => callsIn(message).filter(isFunctionCall).map(callOf))
    .filter((calls) => calls.length > 0);
  const refused = further.flat().map((call) => ({ ...call, error: IN_FURTHER_CHOICE }));
  return withEnding([...first, ...refused], completionEnding(completion));
}

export function callOf(call: ChatToolCall): ToolCall {
  return readCall(call.id, call.function?.name, call.function?.arguments);
}
