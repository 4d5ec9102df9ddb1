/** How each provider writes tool definitions, calls and results. Each loads on first use. */
export const formats = {
  /**
   * Calls as XML in plain text, for a model without native tool calling. A call may have 500,000
   * tags and 500 levels, whatever the dispatcher's `limits` say.
   */
  get xml() {
    return (require('./xml') as typeof import('./xml')).xml;
  },
  /** OpenAI's Chat Completions, and compatible servers such as Ollama, vLLM, Groq and Mistral. */
  get openaiChat() {
    return (require('./openai-chat') as typeof import('./openai-chat')).openaiChat;
  },
  /** OpenAI's Responses API. */
  get openaiResponses() {
    return (require('./openai-responses') as typeof import('./openai-responses')).openaiResponses;
  },
  /** Anthropic's Messages API. */
  get anthropic() {
    return (require('./anthropic') as typeof import('./anthropic')).anthropic;
  },
  /**
   * Gemini's `generateContent`, on the Gemini API or Vertex AI. Only Vertex AI streams a call in
   * pieces, and their text for display breaks off if the values come out of order.
   */
  get gemini() {
    return (require('./gemini') as typeof import('./gemini')).gemini;
  },
  /** Gemini's Interactions API. */
  get geminiInteractions() {
    return (require('./gemini-interactions') as typeof import('./gemini-interactions'))
      .geminiInteractions;
  },
  /** Amazon Bedrock's Converse API. `describe` gives the `tools` of its `toolConfig`. */
  get bedrock() {
    return (require('./bedrock') as typeof import('./bedrock')).bedrock;
  },
};

/** The words with which providers end a whole reply. Bedrock's, Gemini's and Ollama's are among them. */
export function cleanStopReasons(): string[] {
  return [
    ...(require('./openai-chat') as typeof import('./openai-chat')).CLEAN,
    ...(require('./openai-responses') as typeof import('./openai-responses')).CLEAN,
    ...(require('./anthropic') as typeof import('./anthropic')).CLEAN,
  ];
}
