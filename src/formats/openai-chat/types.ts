import type { Maybe } from '../calls/read-call';
import type { ObjectSchema } from '../definitions/define-tools';

export interface ChatTool {
  type: 'function';
  function: { name: string; description?: string; parameters: ObjectSchema; strict?: true };
}

/** A call or a piece of one. Compatible servers leave out any of these fields. */
export interface ChatToolCall {
  index?: Maybe<number>;
  id?: Maybe<string>;
  type?: Maybe<string>;
  function?: Maybe<{ name?: Maybe<string>; arguments?: unknown }>;
}

export interface ChatContent {
  role?: Maybe<string>;
  content?: unknown;
  refusal?: Maybe<string>;
  tool_calls?: Maybe<readonly ChatToolCall[]>;
  /** The form that `tool_calls` replaced. */
  function_call?: ChatToolCall['function'];
  reasoning?: unknown;
  reasoning_content?: unknown;
}

export interface ChatChoice {
  index?: Maybe<number>;
  finish_reason?: Maybe<string>;
  /** What the model behind OpenRouter said, where `finish_reason` is the gateway's own word. */
  native_finish_reason?: Maybe<string>;
  /** OpenRouter reports a failure of the provider behind it here. */
  error?: unknown;
}

export interface ChatCompletion {
  choices: readonly (ChatChoice & { message?: Maybe<ChatContent> })[];
  error?: unknown;
}

export interface ChatChunk {
  choices?: Maybe<readonly (ChatChoice & { delta?: Maybe<ChatContent> })[]>;
  error?: unknown;
}

export interface ChatAssistantMessage {
  role: 'assistant';
  content: string | null;
  tool_calls?: { id: string; type: 'function'; function: { name: string; arguments: string } }[];
}

export interface ChatToolMessage {
  role: 'tool';
  tool_call_id: string;
  content: string;
}
