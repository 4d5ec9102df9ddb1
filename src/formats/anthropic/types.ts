import type { Maybe } from '../calls/read-call';
import type { ObjectSchema } from '../definitions/define-tools';
import type { WebImage } from '../results/images';

/** The fields of a tool that `toolOptions` can set, as Anthropic names them. */
export interface AnthropicToolOptions {
  cache_control?: { type: 'ephemeral'; ttl?: '5m' | '1h' };
  input_examples?: Record<string, unknown>[];
  allowed_callers?: (
    'direct' | 'code_execution_20250825' | 'code_execution_20260120' | 'code_execution_20260521'
  )[];
  defer_loading?: boolean;
  eager_input_streaming?: boolean;
}

export interface AnthropicTool extends AnthropicToolOptions {
  name: string;
  description?: string;
  input_schema: ObjectSchema;
  strict?: true;
}

export interface AnthropicBlock {
  type: string;
  id?: string;
  name?: string;
  input?: unknown;
  text?: string;
  toolset_name?: Maybe<string>;
}

export interface AnthropicMessage {
  content: readonly AnthropicBlock[];
  stop_reason?: Maybe<string>;
}

export interface AnthropicEvent {
  type: string;
  index?: number;
  message?: AnthropicMessage;
  content_block?: AnthropicBlock;
  delta?: { type?: string; text?: string; partial_json?: string; stop_reason?: Maybe<string> };
}

export type AnthropicResultPart =
  | { type: 'text'; text: string }
  | { type: 'image'; source: { type: 'base64'; media_type: WebImage; data: string } };

export interface AnthropicToolResult {
  type: 'tool_result';
  tool_use_id: string;
  content: string | AnthropicResultPart[];
  is_error?: true;
}

export interface AnthropicResultMessage {
  role: 'user';
  content: AnthropicToolResult[];
}
