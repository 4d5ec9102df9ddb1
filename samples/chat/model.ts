import OpenAI from 'openai';
import { formats } from 'toolbind';

export const format = formats.openaiChat;

export type ModelMessage = OpenAI.ChatCompletionMessageParam;
export type ModelReply = OpenAI.ChatCompletion;

/** Reads OPENAI_API_KEY and OPENAI_BASE_URL. */
export const askModel = (messages: ModelMessage[], tools: OpenAI.ChatCompletionTool[]) =>
  new OpenAI().chat.completions.create({ model: process.env.MODEL ?? '', messages, tools });
