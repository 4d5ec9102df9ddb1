import type { Maybe } from '../calls/read-call';
import type { ObjectSchema } from '../definitions/define-tools';

/** The fields of a function tool that `toolOptions` can set, as OpenAI names them. */
export interface ResponsesToolOptions {
  allowed_callers?: ('direct' | 'programmatic')[];
  defer_loading?: boolean;
  output_schema?: Record<string, unknown>;
}

export interface ResponsesTool extends ResponsesToolOptions {
  type: 'function';
  name: string;
  description?: string;
  parameters: ObjectSchema;
  strict: boolean;
}

export interface ResponsesItem {
  type: string;
  call_id?: Maybe<string>;
  name?: Maybe<string>;
  namespace?: Maybe<string>;
  arguments?: unknown;
  status?: Maybe<string>;
  content?: unknown;
  caller?: Maybe<{ type: string; caller_id?: string }>;
  execution?: Maybe<string>;
}

export interface ResponsesReply {
  output: readonly ResponsesItem[];
  status?: Maybe<string>;
  incomplete_details?: Maybe<{ reason?: string }>;
  error?: unknown;
}

export interface ResponsesEvent {
  type: string;
  output_index?: number;
  item?: ResponsesItem;
  delta?: unknown;
  response?: Partial<ResponsesReply>;
}

export type ResponsesOutputPart =
  { type: 'input_text'; text: string } | { type: 'input_image'; image_url: string };

export interface ResponsesCallOutput {
  type: 'function_call_output';
  call_id: string;
  output: string | ResponsesOutputPart[];
  caller?: { type: 'program'; caller_id: string };
}
