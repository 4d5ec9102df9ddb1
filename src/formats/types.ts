// The types in the formats' signatures. A project that compiles with `declaration` must be able to
// name them as soon as one of its own functions returns definitions or messages.
export type {
  AnthropicEvent,
  AnthropicMessage,
  AnthropicResultMessage,
  AnthropicTool,
  AnthropicToolOptions,
} from './anthropic';
export type { BedrockEvent, BedrockResponse, BedrockResultMessage, BedrockTool } from './bedrock';
export type { DescribeOptions } from './definitions/define-tools';
export type { GeminiResponse, GeminiResultContent, GeminiTool } from './gemini';
export type {
  InteractionEvent,
  InteractionReply,
  InteractionResult,
  InteractionTool,
} from './gemini-interactions';
export type {
  ChatAssistantMessage,
  ChatChunk,
  ChatCompletion,
  ChatTool,
  ChatToolMessage,
  OpenAIChatFormat,
} from './openai-chat';
export type {
  OpenAIResponsesFormat,
  ResponsesCallOutput,
  ResponsesEvent,
  ResponsesReply,
  ResponsesTool,
  ResponsesToolOptions,
} from './openai-responses';
export type { XmlFormat } from './xml';
