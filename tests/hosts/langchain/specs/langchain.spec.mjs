import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { fakeModel } from '@langchain/core/testing';
import { convertToOpenAITool } from '@langchain/core/utils/function_calling';
import { Command, MemorySaver } from '@langchain/langgraph';
import { createAgent, humanInTheLoopMiddleware } from 'langchain';
import { ToolContent } from 'toolbind';
import { langChainTools } from 'toolbind/langchain';
import {
  call,
  dispatcherOf,
  hostContract,
  meeting,
  recorder,
  SCHEMA,
} from '../../ai-sdk/specs/host-contract.mjs';

function agentOf(tools, turns, settings) {
  const model = fakeModel();
  for (const turn of turns) {
    if (Array.isArray(turn)) model.respondWithTools(turn);
    else model.respond(turn);
  }
  return createAgent({ model: model.respond(new AIMessage('Done.')), tools, ...settings });
}

const repliesIn = ({ messages }) => messages.filter((message) => ToolMessage.isInstance(message));

async function play(tools, turns, config) {
  return repliesIn(await agentOf(tools, turns).invoke({ messages: 'Go.' }, config));
}

async function stream(tools, turns, config) {
  const states = agentOf(tools, turns).stream(
    { messages: 'Go.' },
    { ...config, streamMode: 'values' },
  );
  let last;
  for await (last of await states);
  return repliesIn(last);
}

for (const [name, start] of Object.entries({ invoke: play, stream })) {
  describe(`agent.${name}`, () =>
    hostContract({
      toolsOf: langChainTools,
      join: (...sets) => sets.flat(),
      run: async (tools, turns, signal) =>
        (await start(tools, turns, { signal })).map(({ content }) => content),
    }));
}

it('has a plain JSON Schema for providers to send', () => {
  const [tool] = langChainTools(dispatcherOf({ count: () => 1 }));
  assert.deepEqual(tool.schema, SCHEMA);
  assert.deepEqual(convertToOpenAITool(tool).function, {
    name: 'count',
    description: 'The count tool of a test.',
    parameters: SCHEMA,
  });
});

it("marks a failure in the message's status", async () => {
  const tools = langChainTools(dispatcherOf({ count: () => 1 }));
  const replies = await play(tools, [[call('count'), call('count', { n: 'x' })]]);
  assert.deepEqual([replies[0].status, replies[1].status], ['success', 'error']);
});

it("gives each run's context to tools as their state", async () => {
  const meet = meeting(2);
  const who = async (_, { state }) => (await meet(), state.user);
  const tools = langChainTools(dispatcherOf({ who }));
  const runs = ['ana', 'bo'].map((user) => play(tools, [[call('who')]], { context: { user } }));
  const [[first], [second]] = await Promise.all(runs);
  assert.deepEqual([first.content, second.content], ['ana', 'bo']);
});

it('keeps one order among the runs of a thread', async () => {
  const { events, write } = recorder();
  const tools = langChainTools(dispatcherOf({ write }));
  const config = { configurable: { thread_id: 7 } };
  await Promise.all([1, 1].map((n) => play(tools, [[call('write', { n })]], config)));
  assert.deepEqual(events, ['start 1', 'end 1', 'start 1', 'end 1']);
});

it('can be invoked outside a graph, where writes take turns and callbacks fire', async () => {
  const { events, write } = recorder();
  const [tool] = langChainTools(dispatcherOf({ write }));
  const ended = [];
  const callbacks = [{ awaitHandlers: true, handleToolEnd: (output) => ended.push(output) }];
  const [text, message] = await Promise.all([
    tool.invoke({ n: '1' }, { callbacks }),
    tool.invoke({ type: 'tool_call', id: 'c2', name: 'write', args: { n: 1 } }),
  ]);
  assert.deepEqual(events, ['start 1', 'end 1', 'start 1', 'end 1']);
  assert.deepEqual([text, message.tool_call_id, ended], ['(no output)', 'c2', ['(no output)']]);
});

const GIF = 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7';
const image = { type: 'image', data: GIF, mimeType: 'image/gif' };

it('sends a note for an image, unless the API behind the model is known', async () => {
  const dispatcher = dispatcherOf({ label: () => new ToolContent(image) });
  const sent = async (options) =>
    (await play(langChainTools(dispatcher, options), [[call('label')]]))[0].content;
  assert.equal(await sent(), '[image (image/gif) cannot be shown here]');
  assert.deepEqual(await sent({ imagesFor: 'bedrock' }), [image]);
  assert.throws(() => langChainTools(dispatcher, { imagesFor: 'gpt' }), /one of/);
});

for (const response_metadata of [
  { finish_reason: 'length' },
  { finish_reason: 'tool_calls', native_finish_reason: 'length' },
  { stop_reason: 'max_tokens' },
  { messageStop: { stopReason: 'max_tokens' } },
  { stopReason: 'guardrail_intervened' },
  { finishReason: 'MALFORMED_FUNCTION_CALL' },
  { done_reason: 'length' },
  { status: 'failed' },
]) {
  it(`runs no call of a reply that ended with ${JSON.stringify(response_metadata)}`, async () => {
    const { events, write } = recorder();
    const cutOff = new AIMessage({ content: '', tool_calls: [call('write')], response_metadata });
    const tools = langChainTools(dispatcherOf({ write }));
    const replies = await play(tools, [cutOff, [call('write', { n: 2 })]]);
    assert.match(replies[0].content, /cut off/);
    assert.deepEqual(events, ['start 2', 'end 2']);
  });
}

it('runs the calls of replies that ended cleanly, in any provider’s words', async () => {
  const endings = [
    { finish_reason: 'tool_callstool_calls' },
    { stop_reason: 'tool_use', stop_sequence: null },
    { messageStop: { stopReason: 'tool_use' } },
    { finishReason: 'STOP' },
    { finish_reason: null, status: 'completed' },
  ];
  const write = [];
  const turns = endings.map(
    (response_metadata, n) =>
      new AIMessage({ content: '', tool_calls: [call('write', { n })], response_metadata }),
  );
  await play(langChainTools(dispatcherOf({ write: ({ n }) => write.push(n) })), turns);
  assert.deepEqual(write, [0, 1, 2, 3, 4]);
});

it('denies a tool that needs approval when the dispatcher has no approve', async () => {
  const { events, write } = recorder();
  const tools = langChainTools(dispatcherOf({ pay: { run: write, approval: true } }));
  const [reply] = await play(tools, [[call('pay')]]);
  assert.match(reply.content, /needs approval/);
  assert.deepEqual(events, []);
});

it('leaves approval to humanInTheLoopMiddleware when approve says so', async () => {
  for (const type of ['approve', 'reject']) {
    const paid = [];
    const interruptOn = { pay: true };
    const dispatcher = dispatcherOf(
      { pay: { run: ({ n }) => paid.push(n), approval: true } },
      { approve: ({ name }) => interruptOn[name] === true },
    );
    const agent = agentOf(langChainTools(dispatcher), [[call('pay', { n: 5 })]], {
      middleware: [humanInTheLoopMiddleware({ interruptOn })],
      checkpointer: new MemorySaver(),
    });
    const config = { configurable: { thread_id: 'chat-7' } };
    await agent.invoke({ messages: 'Go.' }, config);
    assert.deepEqual(paid, []);
    await agent.invoke(new Command({ resume: { decisions: [{ type }] } }), config);
    assert.deepEqual(paid, type === 'approve' ? [5] : []);
  }
});
