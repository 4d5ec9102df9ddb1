import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatAnthropic } from '@langchain/anthropic';
import { tool } from '@langchain/core/tools';
import { ChatGoogleGenerativeAI } from '@langchain/google-genai';
import { Command, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent } from 'langchain';
import { defineTool, Dispatcher, ToolRegistry } from 'toolbind';
import { langChainTools, langChainTurns } from 'toolbind/langchain';
import { z } from 'zod';
import { badEndingsContract, desk, endingsContract, LABEL, PNG, resultsIn } from './contract.mjs';
import { play, SAVE, schemaRules, url } from './scripted-api.mjs';

const client = { apiKey: 'dummy', maxRetries: 0 };
const openAI = (more) =>
  new ChatOpenAI({ ...client, model: 'gpt-4o', configuration: { baseURL: url }, ...more });
const MODELS = {
  openaiChat: openAI(),
  openaiResponses: openAI({ useResponsesApi: true }),
  anthropic: new ChatAnthropic({ ...client, model: 'claude-sonnet-4-5', anthropicApiUrl: url }),
  gemini: new ChatGoogleGenerativeAI({ ...client, model: 'gemini-3-pro', baseUrl: url }),
};

const INPUT = { messages: 'Go.' };
let threads = 0;
const thread = () => ({ configurable: { thread_id: `chat-${++threads}` } });
const MODES = {
  invoke: (agent) => agent.invoke(INPUT, thread()),
  async messages(agent) {
    const parts = await agent.stream(INPUT, { ...thread(), streamMode: 'messages' });
    for await (const part of parts) void part;
  },
  events: async (agent) => (await agent.streamEvents(INPUT, { ...thread(), version: 'v3' })).output,
};

const graphOf = (tools, askModel, options) =>
  new StateGraph(MessagesAnnotation)
    .addNode('model', askModel)
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'model')
    .addConditionalEdges('model', toolsCondition)
    .addEdge('tools', 'model')
    .compile(options);

/** The ways to build an agent in which toolbind sees the model being asked. */
const AGENTS = {
  langChainTools: (model, dispatcher) => createAgent({ model, tools: langChainTools(dispatcher) }),
  langChainTurns: (model, dispatcher) =>
    createAgent({
      model,
      middleware: [langChainTurns(dispatcher)],
      checkpointer: new MemorySaver(),
    }),
  askModel(model, dispatcher) {
    const { tools, askModel } = langChainTurns(dispatcher);
    const bound = model.bindTools(tools);
    return graphOf(tools, (state) => askModel(state, (messages) => bound.invoke(messages)));
  },
  'a node that binds the tools'(model, dispatcher) {
    const tools = langChainTools(dispatcher);
    return graphOf(tools, async ({ messages }, config) => ({
      messages: await model.bindTools(tools).invoke(messages, config),
    }));
  },
};

/** No code of toolbind's runs in this graph before its tools are called. */
function boundBeforehand(model, dispatcher) {
  const tools = langChainTools(dispatcher);
  const bound = model.bindTools(tools);
  return graphOf(tools, async ({ messages }) => ({ messages: await bound.invoke(messages) }));
}

const runner =
  (model, mode, build = AGENTS.langChainTools) =>
  (dispatcher) =>
    MODES[mode](build(model, dispatcher));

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

const strictIn = ({ body }) => body.tools.map(({ strict }) => strict);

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
      endingsContract({ api, streamed: mode !== 'invoke', run });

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

for (const [way, build] of Object.entries(AGENTS)) {
  if (build !== AGENTS.langChainTools) {
    describe(`openaiChat, messages, ${way}`, () => {
      const run = runner(MODELS.openaiChat, 'messages', build);
      endingsContract({ api: 'openaiChat', streamed: true, run });
    });
  }

  for (const mode of Object.keys(MODES)) {
    it(`turns strict mode off for Responses, and not for Chat: ${mode}, ${way}`, async () => {
      const requests = play('openaiResponses');
      await runner(MODELS.openaiResponses, mode, build)(desk().dispatcher);
      assert.deepEqual(strictIn(requests[0]), [false, false, false]);

      const chat = play('openaiChat');
      await runner(MODELS.openaiChat, mode, build)(desk().dispatcher);
      assert.doesNotMatch(JSON.stringify(chat[0].body.tools), /strict/);
    });
  }
}

it("leaves strict mode alone for the program's own tools, and where the program sets it", async () => {
  const own = tool(() => 'ok', { name: 'own', schema: { type: 'object', properties: {} } });
  const tools = [...langChainTools(desk().dispatcher), own];
  const requests = play('openaiResponses');
  await createAgent({ model: MODELS.openaiResponses, tools }).invoke(INPUT);
  const model = openAI({ useResponsesApi: true, supportsStrictToolCalling: true });
  await createAgent({ model, tools }).invoke(INPUT);
  assert.deepEqual(requests.map(strictIn), [
    [false, false, false, null],
    [true, true, true, true],
  ]);
});

it('keeps the stop reason in the checkpoint, for a write that waits for approval', async () => {
  const saved = [];
  const save = defineTool({
    name: 'save',
    description: 'Saves.',
    input: z.object({ text: z.string() }),
    approval: true,
    run: (args) => saved.push(args),
  });
  const dispatcher = new Dispatcher({ registry: ToolRegistry.of(save) });
  const agent = AGENTS.langChainTurns(MODELS.openaiChat, dispatcher);
  const config = { ...thread(), streamMode: 'messages' };
  play('openaiChat', { calls: [SAVE] });
  for await (const part of await agent.stream(INPUT, config)) void part;
  assert.deepEqual(saved, []);
  for await (const part of await agent.stream(new Command({ resume: true }), config)) void part;
  assert.deepEqual(saved, [SAVE.input]);
});

it('runs no write from a checkpoint of a reply whose events broke off', async () => {
  const { saved, errors, dispatcher } = desk();
  const tools = langChainTools(dispatcher);
  const model = MODELS.openaiChat.bindTools(tools);
  const graph = graphOf(
    tools,
    async ({ messages }) => ({ messages: await model.invoke(messages) }),
    {
      checkpointer: new MemorySaver(),
      interruptBefore: ['tools'],
    },
  );
  const config = thread();
  const requests = play('openaiChat', { calls: [SAVE], edit: (events) => events.slice(0, -1) });
  await (
    await graph.streamEvents(INPUT, { ...config, version: 'v3' })
  ).output;
  await graph.invoke(null, config);
  assert.deepEqual([saved, errors], [[], []]);
  assert.match(resultsIn(requests[1]).content, /it has no stop reason/);
});

describe('openaiChat, with tools that were bound outside the graph', () => {
  const chat = { api: 'openaiChat', streamed: true };
  const run = runner(MODELS.openaiChat, 'messages', boundBeforehand);

  describe('messages', () => {
    badEndingsContract({ ...chat, run });

    it('refuses the write of a reply that ended well too, and names the fix', async () => {
      const { saved, errors, dispatcher } = desk();
      const requests = play('openaiChat', { calls: [SAVE] });
      await run(dispatcher);
      assert.deepEqual(saved, []);
      assert.match(resultsIn(requests[1]).content, /cannot tell whether the reply was cut off/);
      assert.match(errors.join(), /Call bindTools inside the node.*__includeRawResponse/);
    });

    it('runs a read', async () => {
      const requests = play('openaiChat', LABEL);
      await run(desk().dispatcher);
      assert.equal(resultsIn(requests[1]).content, NOTE);
    });
  });

  describe('messages, with __includeRawResponse', () => {
    const model = openAI({ __includeRawResponse: true });
    endingsContract({ ...chat, run: runner(model, 'messages', boundBeforehand) });
  });

  describe('invoke, with streaming: true', () => {
    const model = openAI({ streaming: true });
    // The class counts a streamed reply's tokens with a table that it would download.
    model.completions.getNumTokens = async () => 1;
    const bindTools = (tools) =>
      Object.assign(model.bindTools(tools), { completions: model.completions });
    endingsContract({ ...chat, run: runner({ bindTools }, 'invoke', boundBeforehand) });
  });

  describe('events', () => {
    endingsContract({ ...chat, run: runner(MODELS.openaiChat, 'events', boundBeforehand) });
  });

  it('runs the write of a whole reply from a server that gives no stop reason', async () => {
    const { saved, dispatcher } = desk();
    const editWhole = (reply) => (delete reply.choices[0].finish_reason, reply);
    play('openaiChat', { calls: [SAVE], editWhole });
    await runner(MODELS.openaiChat, 'invoke', boundBeforehand)(dispatcher);
    assert.deepEqual(saved, [SAVE.input]);
  });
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
