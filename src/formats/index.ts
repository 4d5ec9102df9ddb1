import { anthropic } from './anthropic';
import { bedrock } from './bedrock';
import { gemini } from './gemini';
import { openaiChat } from './openai-chat';
import { openaiResponses } from './openai-responses';
import { xml } from './xml';

/** How each provider writes tool definitions, calls and results. */
export const formats = {
  /** Calls as XML in plain text, for a model without native tool calling. */
  xml,
  /** OpenAI's Chat Completions, and compatible servers such as Ollama, vLLM, Groq and Mistral. */
  openaiChat,
  /** OpenAI's Responses API. */
  openaiResponses,
  /** Anthropic's Messages API. */
  anthropic,
  /** Gemini's `generateContent`, on the Gemini API or Vertex AI. */
  gemini,
  /** Amazon Bedrock's Converse API. `describe` gives the `tools` of its `toolConfig`. */
  bedrock,
};
