import { formats } from 'toolbind';
import * as replies from './replies';
import { checkAnthropic, checkGemini, checkOpenAI } from './schema-rules';

/** Each provider's format, with its scripted replies and where its shapes keep things. */
export const providers = {
  openaiChat: {
    schemas: (tools) => tools.map((tool) => tool.function.parameters),
    check: checkOpenAI,
    answers: (messages) => messages.map((message) => [message.tool_call_id, message.content]),
    errorEvent: { error: { message: 'Overloaded' } },
  },
  openaiResponses: {
    schemas: (tools) => tools.map((tool) => tool.parameters),
    check: checkOpenAI,
    answers: (items) => items.map((item) => [item.call_id, item.output]),
    errorEvent: { type: 'error', message: 'Overloaded' },
  },
  anthropic: {
    schemas: (tools) => tools.map((tool) => tool.input_schema),
    check: checkAnthropic,
    answers: ([message]) => message.content.map((block) => [block.tool_use_id, block.content]),
    errorEvent: { type: 'error', error: { type: 'overloaded_error' } },
  },
  gemini: {
    schemas: ([tool]) => tool.functionDeclarations.map((tool) => tool.parametersJsonSchema),
    check: checkGemini,
    answers: ([content]) =>
      content.parts.map(({ functionResponse: { id, response } }) => [
        id,
        response.output ?? response.error,
      ]),
    errorEvent: { error: { code: 503 } },
  },
  geminiInteractions: {
    schemas: (tools) => tools.map((tool) => tool.parameters),
    check: checkGemini,
    answers: (steps) => steps.map((step) => [step.call_id, step.result]),
    errorEvent: { event_type: 'error', error: { message: 'Overloaded' } },
  },
  bedrock: {
    schemas: (tools) => tools.map((tool) => tool.toolSpec.inputSchema.json),
    check: checkAnthropic,
    answers: ([message]) =>
      message.content.map(({ toolResult }) => [toolResult.toolUseId, toolResult.content[0].text]),
    errorEvent: { throttlingException: { message: 'Slow down' } },
  },
};

for (const [name, provider] of Object.entries(providers)) {
  Object.assign(provider, { format: formats[name], scripted: replies[name] });
}
