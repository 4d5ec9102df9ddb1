import type { ObjectSchema } from '../definitions/define-tools';
import type { WebImage } from '../results/images';

export interface InteractionTool {
  type: 'function';
  name: string;
  description?: string;
  parameters: ObjectSchema;
}

export interface InteractionStep {
  type: string;
  id?: string;
  call_id?: string;
  name?: string;
  arguments?: unknown;
  content?: readonly { type: string; text?: string }[];
  error?: unknown;
}

export interface InteractionReply {
  steps?: readonly InteractionStep[];
  status?: string;
}

export interface InteractionEvent {
  event_type: string;
  index?: number;
  step?: InteractionStep;
  delta?: { type: string; text?: string; arguments?: unknown };
  status?: string;
  interaction?: InteractionReply;
}

export type InteractionResultPart =
  { type: 'text'; text: string } | { type: 'image'; mime_type: WebImage; data: string };

export interface InteractionResult {
  type: 'function_result';
  call_id: string;
  name: string;
  result: string | InteractionResultPart[];
  is_error?: true;
}
