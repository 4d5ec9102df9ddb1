import OpenAI from 'openai';
import { formats } from 'toolbind';

export const format = formats.openaiChat;

export type ModelMessage = OpenAI.ChatCompletionMessageParam;
export type ModelReply = OpenAI.ChatCompletion;

const MAX_ROUNDS = 10;

/** Reads OPENAI_API_KEY and OPENAI_BASE_URL. Refuses to ask a model that does not stop calling tools. */
export function askModel(messages: ModelMessage[], tools: OpenAI.ChatCompletionTool[]) {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'));
  if (turn.filter(({ role }) => role === 'assistant').length >= MAX_ROUNDS)
    throw new Error(`The model was still calling tools after ${MAX_ROUNDS} rounds.`);
  return new OpenAI().chat.completions.create({ model: process.env.MODEL ?? '', messages, tools });
}
