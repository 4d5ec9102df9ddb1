import type { ObjectSchema } from '../definitions/define-tools';

export interface GeminiTool {
  functionDeclarations: {
    name: string;
    description?: string;
    parametersJsonSchema: ObjectSchema;
  }[];
}

export interface GeminiPartialArg {
  jsonPath?: string;
  stringValue?: string;
  numberValue?: number;
  boolValue?: boolean;
  nullValue?: unknown;
  willContinue?: boolean;
}

export interface GeminiFunctionCall {
  id?: string;
  name?: string;
  args?: unknown;
  partialArgs?: readonly GeminiPartialArg[];
  willContinue?: boolean;
}

/** A whole response, or one chunk of a streamed one. */
export interface GeminiResponse {
  candidates?: readonly {
    index?: number;
    content?: {
      parts?: readonly { text?: string; thought?: boolean; functionCall?: GeminiFunctionCall }[];
    };
    finishReason?: string;
  }[];
  promptFeedback?: { blockReason?: string };
  error?: unknown;
}

export interface GeminiFunctionResponse {
  id?: string;
  name: string;
  response: { output: string } | { error: string };
  parts?: { inlineData: { mimeType: string; data: string } }[];
}

export interface GeminiResultContent {
  role: 'user';
  parts: { functionResponse: GeminiFunctionResponse }[];
}
