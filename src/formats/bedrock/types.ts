import type { ObjectSchema } from '../definitions/define-tools';

export interface BedrockTool {
  toolSpec: {
    name: string;
    description?: string;
    inputSchema: { json: ObjectSchema };
    strict?: true;
  };
}

export interface BedrockToolUse {
  toolUseId?: string;
  name?: string;
  input?: unknown;
  type?: string;
}

export interface BedrockResponse {
  output?: { message?: { content?: readonly { text?: string; toolUse?: BedrockToolUse }[] } };
  stopReason?: string;
}

export interface BedrockEvent {
  contentBlockStart?: { contentBlockIndex?: number; start?: { toolUse?: BedrockToolUse } };
  contentBlockDelta?: {
    contentBlockIndex?: number;
    delta?: { text?: string; toolUse?: { input?: string } };
  };
  contentBlockStop?: { contentBlockIndex?: number };
  messageStop?: { stopReason?: string };
}

export type BedrockImageFormat = 'png' | 'jpeg' | 'gif' | 'webp';

export type BedrockResultPart =
  { text: string } | { image: { format: BedrockImageFormat; source: { bytes: Uint8Array } } };

export interface BedrockToolResult {
  toolUseId: string;
  content: BedrockResultPart[];
  status?: 'error';
}

export interface BedrockResultMessage {
  role: 'user';
  content: { toolResult: BedrockToolResult }[];
}
