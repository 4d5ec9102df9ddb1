import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, isStepCount, streamText } from 'ai';
import { aiSdkTurn } from 'toolbind/ai-sdk';
import { desk, endingsContract, LABEL, PNG, resultsIn } from './contract.mjs';
import { play, SAVE, schemaRules, url } from './scripted-api.mjs';

const client = { apiKey: 'dummy', baseURL: url };
const MODELS = {
  openaiChat: createOpenAI(client).chat('gpt-4o'),
  openaiResponses: createOpenAI(client).responses('gpt-4o'),
  anthropic: createAnthropic(client)('claude-sonnet-4-5'),
  gemini: createGoogleGenerativeAI(client)('gemini-3-pro'),
};

const GO = { role: 'user', content: 'Go.' };
const CHAT = { messages: [GO], conversationId: 'chat-7', turn: 'm1' };

const MODES = {
  generateText,
  streamText: async (request) => streamText({ ...request, onError: () => undefined }).steps,
};
const runner = (model, mode, options) => async (dispatcher) =>
  MODES[mode]({
    model,
    ...(await aiSdkTurn(dispatcher, { ...CHAT, ...options })),
    stopWhen: isStepCount(3),
    maxRetries: 0,
  });

const NOTE = 'Label:\n[image (image/png) cannot be shown here]';
const IMAGE_SENT = {
  openaiChat: ({ content }) => assert.equal(content, NOTE),
  openaiResponses: ({ output }) =>
    assert.deepEqual(output[1], { type: 'input_image', image_url: `data:image/png;base64,${PNG}` }),
  anthropic: ({ content: [result] }) =>
    assert.deepEqual(result.content[1].source, {
      type: 'base64',
      media_type: 'image/png',
      data: PNG,
    }),
  gemini: ({ parts }) =>
    assert.deepEqual(parts[0].functionResponse.parts, [
      { inlineData: { mimeType: 'image/png', data: PNG } },
    ]),
};

const SCHEMAS_SENT = {
  openaiChat: (tools) => tools.map((tool) => schemaRules.checkOpenAI(tool.function.parameters)),
  openaiResponses: (tools) =>
    tools.map(({ strict, parameters }) => {
      assert.equal(strict, false);
      schemaRules.checkOpenAI(parameters);
    }),
  anthropic: (tools) => tools.map((tool) => schemaRules.checkAnthropic(tool.input_schema)),
  // This field takes JSON Schema, where `parameters` takes a subset of OpenAPI.
  gemini: ([{ functionDeclarations }]) =>
    functionDeclarations.map((tool) => assert.equal(tool.parametersJsonSchema.type, 'object')),
};

for (const [api, model] of Object.entries(MODELS)) {
  for (const mode of Object.keys(MODES)) {
    describe(`${api}, ${mode}`, () => {
      endingsContract({ api, streamed: mode === 'streamText', run: runner(model, mode) });

      it('sends an image as the API takes it, or a note', async () => {
        const { errors, dispatcher } = desk();
        const requests = play(api, LABEL);
        await runner(model, mode, { imagesFor: api })(dispatcher);
        IMAGE_SENT[api](resultsIn(requests[1]));
        assert.deepEqual(errors, []);
      });
    });
  }

  it(`${api} is sent the result of a call that was left open, and none of toolbind's metadata`, async () => {
    const { saved, dispatcher } = desk();
    play(api, { calls: [SAVE] });
    const { responseMessages } = await runner(model, 'generateText')(dispatcher);
    const requests = play(api);
    await runner(model, 'generateText', { messages: [GO, responseMessages[0]] })(dispatcher);
    assert.match(JSON.stringify(responseMessages[0]), /toolbind/);
    assert.match(JSON.stringify(resultsIn(requests[0])), /"(content|output)":"?1\b/);
    assert.doesNotMatch(JSON.stringify(requests[0].body), /toolbind/);
    assert.equal(saved.length, 1);
  });

  it(`${api} is sent every tool, with a schema that it takes`, async () => {
    const requests = play(api);
    await runner(model, 'generateText')(desk().dispatcher);
    assert.equal(SCHEMAS_SENT[api](requests[0].body.tools).length, 3);
  });
}

it('without imagesFor, an image is a note, and onError names the fix', async () => {
  const { errors, dispatcher } = desk();
  const requests = play('openaiChat', LABEL);
  await runner(MODELS.openaiChat, 'generateText')(dispatcher);
  assert.equal(resultsIn(requests[1]).content, NOTE);
  assert.match(errors.join(), /^label returned an image.*imagesFor/);
});
