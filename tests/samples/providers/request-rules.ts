// What each API is documented or reported to refuse in a request. Each rule set throws as the API
// would answer 400, and otherwise gives the texts of the tool results in the request.
import assert from 'node:assert/strict';
import { SIGNATURE } from '../../formats/scripted/replies';
import { checkAnthropic, checkGemini, checkOpenAI } from '../../formats/scripted/schema-rules';

const checkName = (name) => assert.match(name, /^[A-Za-z_][\w-]{0,63}$/);
const pluck = (blocks, key) => [blocks].flat().flatMap((block) => block?.[key] ?? []);
const ofType = (blocks, type) => [blocks].flat().filter((block) => block?.type === type);

/** The texts of the results, which must be exactly those of the calls in the message before. */
function paired(messages, callsOf, resultsOf) {
  return [...messages, {}].flatMap((message, index) => {
    const results = resultsOf(message);
    assert.deepEqual(pluck(results, 'id'), callsOf(messages[index - 1] ?? {}), 'unpaired calls');
    if (results.length > 0) assert.equal(message.role, 'user');
    for (const { text } of results) assert.match(text, /\S/, 'blank result');
    return pluck(results, 'text');
  });
}

export const requestRules = {
  openaiChat({ tools, messages }) {
    for (const { function: tool } of tools) {
      checkName(tool.name);
      checkOpenAI(tool.parameters, tool.strict);
    }
    const waiting = [];
    for (const { role, tool_call_id, tool_calls } of messages) {
      if (role === 'tool') assert.equal(tool_call_id, waiting.shift(), 'a result without its call');
      else assert.deepEqual(waiting, [], 'unanswered calls');
      for (const call of tool_calls ?? []) {
        assert.equal(typeof call.function.arguments, 'string');
        waiting.push(call.id);
      }
    }
    assert.deepEqual(waiting, [], 'unanswered calls');
    return messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  },

  openaiResponses({ tools, input }) {
    for (const { name, parameters, strict } of ofType(tools, 'function')) {
      checkName(name);
      assert.equal(typeof strict, 'boolean');
      checkOpenAI(parameters, strict);
    }
    const calls = ofType(input, 'function_call');
    const outputs = ofType(input, 'function_call_output');
    assert.deepEqual(pluck(outputs, 'call_id'), pluck(calls, 'call_id'), 'unpaired calls');
    assert.deepEqual(
      pluck(outputs, 'caller'),
      pluck(calls, 'caller'),
      'a result without its caller',
    );
    for (const call of calls) {
      assert(!('parsed_arguments' in call), 'unknown parameter');
      assert(ofType(input, 'reasoning').length > 0, 'a call without its reasoning item');
    }
    return pluck(outputs, 'output');
  },

  anthropic({ tools, messages }) {
    for (const { name, input_schema, strict } of tools.filter((tool) => !tool.type)) {
      checkName(name);
      checkAnthropic(input_schema, strict);
    }
    for (const { role, content } of messages) {
      if (role === 'assistant') assert.equal(content[0].signature, SIGNATURE, 'thinking changed');
    }
    return paired(
      messages,
      ({ content }) => pluck(ofType(content, 'tool_use'), 'id'),
      ({ content }) =>
        ofType(content, 'tool_result').map((b) => ({ id: b.tool_use_id, text: b.content })),
    );
  },

  gemini({ tools, contents }) {
    for (const { name, parameters, parametersJsonSchema } of pluck(tools, 'functionDeclarations')) {
      checkName(name);
      assert.equal(parameters, undefined);
      checkGemini(parametersJsonSchema);
    }
    for (const { parts } of contents) {
      const first = parts.find((part) => part.functionCall);
      if (first) assert.equal(first.thoughtSignature, SIGNATURE, 'missing thought signature');
    }
    return paired(
      contents,
      ({ parts }) => pluck(pluck(parts, 'functionCall'), 'id'),
      ({ parts }) =>
        pluck(parts, 'functionResponse').map(({ id, response }) => {
          assert(!JSON.stringify(response).includes('"$ref":'), '$ref in a response');
          return { id, text: response.output ?? response.error };
        }),
    );
  },

  // The server keeps the history, so `earlier` stands for what it has stored.
  geminiInteractions({ tools, input, previous_interaction_id }, earlier) {
    for (const { type, name, parameters } of tools) {
      assert.equal(type, 'function');
      checkName(name);
      checkGemini(parameters);
    }
    assert.equal(previous_interaction_id, earlier && 'v1_1', 'the history is lost');
    const results = ofType(input, 'function_result');
    assert.deepEqual(pluck(results, 'call_id'), pluck(earlier?.turn.calls, 'id'), 'unpaired calls');
    return [...(earlier?.results ?? []), ...pluck(results, 'result')];
  },

  bedrock({ toolConfig, messages }) {
    assert(toolConfig.tools.length > 0);
    for (const { name, description, inputSchema, strict } of pluck(toolConfig.tools, 'toolSpec')) {
      checkName(name);
      assert.notEqual(description, '');
      checkAnthropic(inputSchema.json, strict);
    }
    for (const { content } of messages.filter(({ role }) => role === 'assistant')) {
      assert.equal(content[0].reasoningContent?.reasoningText.signature, SIGNATURE);
      for (const { input } of pluck(content, 'toolUse')) assert.equal(typeof input, 'object');
    }
    return paired(
      messages,
      ({ content }) => pluck(pluck(content, 'toolUse'), 'toolUseId'),
      ({ content }) =>
        pluck(content, 'toolResult').map((r) => ({ id: r.toolUseId, text: r.content[0].text })),
    );
  },
};
