import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatAnthropic } from '@langchain/anthropic';
import { ChatGoogleGenerativeAI } from '@langchain/google-genai';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent } from 'langchain';
import { langChainTools } from 'toolbind/langchain';
import { desk, endingsContract, LABEL, PNG, resultsIn } from './contract.mjs';
import { play, SAVE, schemaRules, url } from './scripted-api.mjs';

const client = { apiKey: 'dummy', maxRetries: 0 };
const openAI = (more) =>
  new ChatOpenAI({ ...client, model: 'gpt-4o', configuration: { baseURL: url }, ...more });
const MODELS = {
  openaiChat: openAI(),
  openaiResponses: openAI({ useResponsesApi: true, supportsStrictToolCalling: false }),
  anthropic: new ChatAnthropic({ ...client, model: 'claude-sonnet-4-5', anthropicApiUrl: url }),
  gemini: new ChatGoogleGenerativeAI({ ...client, model: 'gemini-3-pro', baseUrl: url }),
};

const INPUT = { messages: 'Go.' };
const MODES = {
  invoke: (agent) => agent.invoke(INPUT),
  async messages(agent) {
    for await (const part of await agent.stream(INPUT, { streamMode: 'messages' })) void part;
  },
  events: async (agent) => (await agent.streamEvents(INPUT, { version: 'v3' })).output,
};
const runner = (model, mode) => (dispatcher) =>
  MODES[mode](createAgent({ model, tools: langChainTools(dispatcher) }));

/** LangChain drops the stop reason here, and the arguments are whole. */
const UNSEEN = ['length, after the arguments', 'content_filter', 'a break before the last event'];

const NOTE = 'Label:\n[image (image/png) cannot be shown here]';
const IMAGE_SENT = {
  openaiChat: ({ content }) => assert.equal(content, NOTE),
  openaiResponses: ({ output }) =>
    assert.deepEqual(output, [
      { type: 'input_text', text: 'Label:' },
      { type: 'input_image', image_url: `data:image/png;base64,${PNG}` },
    ]),
  anthropic: ({ content: [result] }) =>
    assert.deepEqual(result.content[1].source, {
      type: 'base64',
      media_type: 'image/png',
      data: PNG,
    }),
  gemini: ({ parts }) => assert.deepEqual(parts[0].functionResponse.response, { result: NOTE }),
};

const SCHEMAS_SENT = {
  openaiChat: (tools) => tools.map((tool) => schemaRules.checkOpenAI(tool.function.parameters)),
  openaiResponses: (tools) =>
    tools.map(({ strict, parameters }) => {
      assert.equal(strict, false);
      schemaRules.checkOpenAI(parameters);
    }),
  anthropic: (tools) => tools.map((tool) => schemaRules.checkAnthropic(tool.input_schema)),
  gemini: ([{ functionDeclarations }]) =>
    functionDeclarations.map(
      ({ parameters }) => parameters && schemaRules.checkGeminiParameters(parameters),
    ),
};

for (const [api, model] of Object.entries(MODELS)) {
  for (const mode of Object.keys(MODES)) {
    describe(`${api}, ${mode}`, () => {
      const run = runner(model, mode);
      const unseen = api === 'openaiChat' && mode === 'messages' ? UNSEEN : [];
      endingsContract({ api, streamed: mode !== 'invoke', run, unseen });

      it('sends an image as the API takes it, or a note', async () => {
        const requests = play(api, LABEL);
        await run(desk().dispatcher);
        IMAGE_SENT[api](resultsIn(requests[1]));
      });
    });
  }

  it(`${api} is sent every tool, with a schema that it takes`, async () => {
    const requests = play(api);
    await runner(model, 'invoke')(desk().dispatcher);
    assert.equal(SCHEMAS_SENT[api](requests[0].body.tools).length, 3);
  });
}

describe('openaiChat with __includeRawResponse, messages', () => {
  const run = runner(openAI({ __includeRawResponse: true }), 'messages');
  endingsContract({ api: 'openaiChat', streamed: true, run });
});

it('runs no call of a reply without a stop reason whose last call is cut', async () => {
  const { saved, dispatcher } = desk();
  const calls = [SAVE, { ...SAVE, id: 'call_2' }];
  play('openaiChat', { calls, edit: (events) => events.slice(0, -2) });
  await runner(MODELS.openaiChat, 'messages')(dispatcher);
  assert.deepEqual(saved, []);
});

it('runs a tool without parameters whose arguments are blank', async () => {
  const requests = play('openaiChat', { ...LABEL, edit: (events) => events.toSpliced(2, 2) });
  await runner(MODELS.openaiChat, 'messages')(desk().dispatcher);
  assert.equal(resultsIn(requests[1]).content, NOTE);
});

it('keeps in descriptions the rules that some provider refuses', () => {
  const { price, note, size } = langChainTools(desk().dispatcher).find(
    ({ name }) => name === 'awkward',
  ).schema.properties;
  assert.match(price.description, /"exclusiveMinimum":0/);
  assert.deepEqual(note, {
    description: 'A note.',
    anyOf: [{ type: 'string', maxLength: 9 }, { type: 'null' }],
  });
  assert.match(size.anyOf[0].description, /"enum":\["S",""\]/);
});
