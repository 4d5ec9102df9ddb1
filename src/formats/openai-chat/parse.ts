import type { ToolCall } from '../../core/tool-call';
import { type Ending, endingOf, FAILED, withEnding } from '../calls/cut-off';
import { readCall, wrongReply } from '../calls/read-call';
import type { ChatCompletion, ChatToolCall } from './types';

export const CLEAN = [
  ...['stop', 'tool_calls', 'function_call'],
  // Compatible servers pass on the word of the model behind them.
  ...['tool_call', 'tool_use', 'end_turn', 'stop_sequence', 'eos', 'eos_token'],
];

export const REFUSED = { cause: 'the model refused' };

export const chatEnding = (reason: string): Ending => endingOf(reason, CLEAN);

/** Mistral leaves the type out. */
export const isFunctionCall = ({ type }: ChatToolCall) => !type || type === 'function';

export function parse(completion: ChatCompletion): ToolCall[] {
  if (!completion?.choices)
    throw wrongReply('openaiChat', 'a completion, with its "choices"', completion);
  const { message, finish_reason, error } = completion.choices[0] ?? {};
  const calls = (message?.tool_calls ?? [])
    .filter(isFunctionCall)
    .map((call) => readCall(call.id, call.function?.name, call.function?.arguments));
  if (error) return withEnding(calls, FAILED);
  return withEnding(calls, message?.refusal ? REFUSED : chatEnding(finish_reason || 'stop'));
}
