import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { fakeModel } from '@langchain/core/testing';
import {
  Command,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  StateGraph,
} from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { createAgent } from 'langchain';
import { defineTool, Dispatcher, ToolRegistry } from 'toolbind';
import { langChainTools } from 'toolbind/langchain';
import { withSearch } from 'toolbind/search';
import { z } from 'zod';
import { dispatcherOf, recorder } from '../../ai-sdk/specs/host-contract.mjs';
import { first, QUESTION, second, shop } from '../../ai-sdk/specs/shop.mjs';

const KEY = { idempotencyKey: 'chat-7' };
const THREAD = { configurable: { thread_id: 't1' } };

/** A scripted model that answers each message with `calls`, as a server that counts ids from zero does. */
function modelOf(calls) {
  const model = fakeModel();
  const reply = (messages) =>
    new AIMessage({
      content: '',
      tool_calls: ToolMessage.isInstance(messages.at(-1)) ? [] : calls,
    });
  for (let turn = 0; turn < 20; turn++) model.respond(reply);
  return model;
}

const GRAPHS = {
  createAgent: (tools, calls, checkpointer) =>
    createAgent({ model: modelOf(calls), tools, checkpointer }).graph,
  ToolNode(tools, calls, checkpointer) {
    const model = modelOf(calls);
    return new StateGraph(MessagesAnnotation)
      .addNode('model', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
      .addNode('tools', new ToolNode(tools))
      .addEdge('__start__', 'model')
      .addConditionalEdges('model', toolsCondition)
      .addEdge('tools', 'model')
      .compile({ checkpointer });
  },
};

const summary = ({ messages, __interrupt__: interrupts = [] }) => ({
  read: messages.filter((message) => ToolMessage.isInstance(message)).map(({ text }) => text),
  pauses: interrupts.map(({ value }) => value),
  interrupts,
});

function chatOf(graphOf, tools, calls, checkpointer = new MemorySaver()) {
  const graph = graphOf(tools, calls, checkpointer);
  return {
    say: async (config = THREAD) => summary(await graph.invoke({ messages: 'Go.' }, config)),
    resume: async (resume) => summary(await graph.invoke(new Command({ resume }), THREAD)),
    async replay() {
      for await (const { next, config } of graph.getStateHistory(THREAD)) {
        if (next.includes('tools')) return summary(await graph.invoke(null, config));
      }
    },
  };
}

for (const [kind, graphOf] of Object.entries(GRAPHS)) {
  it(`${kind}: interrupts for a call behind call_tool`, async () => {
    const { ran, dispatcher } = shop();
    const call = { id: 'call_0', name: 'call_tool', args: { name: 'pay', arguments: { n: 1 } } };
    const { say, resume } = chatOf(graphOf, langChainTools(withSearch(dispatcher), KEY), [call]);
    const { pauses } = await say();
    assert.deepEqual([pauses.map(({ name }) => name), ran], [['pay'], []]);
    assert.deepEqual((await resume({ call_0: true })).read, ['run 1']);
  });

  function shopping(calls, options = KEY) {
    const made = shop();
    return { ...made, ...chatOf(graphOf, langChainTools(made.dispatcher, options), calls) };
  }

  /** How often a write runs when it is delivered twice, in each of three ways. */
  async function runsOf(toolsOf) {
    const ways = {
      async doubledApproval(tools) {
        const chat = chatOf(graphOf, tools, [first('pay')]);
        await chat.say();
        await Promise.all([chat.resume(true), chat.resume(true)]);
      },
      async retriedRequest(tools) {
        const chat = chatOf(graphOf, tools, [first('note')], false);
        await chat.say({});
        await chat.say({});
      },
      async replay(tools) {
        const chat = chatOf(graphOf, tools, [first('note')]);
        await chat.say();
        await chat.replay();
      },
    };
    const runs = [];
    for (const deliver of Object.values(ways)) {
      const { ran, tools } = toolsOf();
      await deliver(tools);
      runs.push(ran.length);
    }
    return runs;
  }

  describe(`${kind}: calls that are delivered again with their ids`, () => {
    it('runs a doubled approval, a retried request and a replay once', async () => {
      const runs = await runsOf(() => {
        const { ran, dispatcher } = shop();
        return { ran, tools: langChainTools(dispatcher, KEY) };
      });
      assert.deepEqual(runs, [1, 1, 1]);
    });

    it('runs the same call again in a later turn and in another thread', async () => {
      const { ran, say } = shopping([first('note')], { ...KEY, conversationId: 'shared' });
      // A ToolNode itself skips a call whose id has been answered in the thread.
      const threads = kind === 'ToolNode' ? ['t1', 't2'] : ['t1', 't1', 't2'];
      for (const thread_id of threads) await say({ configurable: { thread_id } });
      assert.equal(ran.length, threads.length);
    });
  });

  describe(`${kind}: pauses`, () => {
    for (const [name, decision, runs, told] of [
      ['pay', true, ['pay 1'], /run 1/],
      ['pay', false, [], /denied/],
      ['pay', { deny: 'Offer credit.' }, [], /Offer credit/],
      ['pay', { arguments: { n: 3 } }, ['pay 3'], /run 1/],
      ['pick', { answer: 'M' }, ['pick 1 M'], /run 1/],
      ['scan', { result: 'A barcode.' }, [], /A barcode/],
      ['scan', { error: 'No camera.' }, [], /No camera/],
    ]) {
      it(`ends a pause with ${JSON.stringify(decision)}`, async () => {
        const { ran, say, resume } = shopping([first(name)]);
        const { pauses } = await say();
        assert.deepEqual([pauses.length, ran], [1, []]);
        assert.match((await resume({ [pauses[0].id]: decision })).read[0], told);
        assert.deepEqual(ran, runs);
      });
    }

    it('shows the preview, and denies the call if that has changed', async () => {
      const { ran, order, dispatcher, say, resume } = shopping([first('refund')]);
      const approval = { description: 'Does refund.', arguments: { n: 1 }, preview: { total: 20 } };
      const [{ ref, ...pause }] = (await say()).pauses;
      assert.deepEqual(pause, { id: 'call_0', callId: 'call_0', name: 'refund', approval });
      assert.equal((await dispatcher.calls.get(ref)).status, 'pending');
      order.total = 2000;
      assert.match((await resume(true)).read[0], /preview changed/);
      assert.deepEqual(ran, []);
    });

    it('asks again after an invalid decision, and keeps no early yes for later', async () => {
      const { ran, say, resume } = shopping([first('buy')]);
      assert.equal((await say()).pauses[0].question.message, QUESTION.message);
      assert.match((await resume('yes')).pauses[0].problems, /A decision is/);
      assert.match((await resume(true)).pauses[0].problems, /waits for an answer/);
      assert.ok((await resume({ answer: 'S' })).pauses[0].approval);
      assert.deepEqual(ran, []);
      await resume(true);
      assert.deepEqual(ran, ['buy 1 S']);
    });

    it('releases only the call that a yes names, and runs no other write twice', async () => {
      const note = { ...first('note', 3), id: 'call_2' };
      const { ran, say, resume } = shopping([first('pay'), second('pay'), note]);
      await say();
      assert.equal((await resume({ call_0: true })).pauses[0].id, 'call_1');
      const { read } = await resume({ call_1: false });
      assert.deepEqual([ran, read.length], [['note 3', 'pay 1'], 3]);
    });

    it('lets a running write end before it interrupts', async () => {
      const { events, write } = recorder();
      const dispatcher = dispatcherOf({ pay: { run() {}, approval: true }, write });
      const chat = chatOf(graphOf, langChainTools(dispatcher, KEY), [
        first('pay'),
        second('write'),
      ]);
      await chat.say();
      assert.deepEqual(events, ['start 2', 'end 2']);
      assert.deepEqual((await chat.resume({ call_0: true })).read.at(-1), '(no output)');
    });

    it('releases nothing in a process whose journal lacks the pause', async () => {
      const [checkpointer, here, there] = [new MemorySaver(), shop(), shop()];
      const chatIn = ({ dispatcher }) =>
        chatOf(graphOf, langChainTools(dispatcher, KEY), [first('refund')], checkpointer);
      await chatIn(here).say();
      assert.match((await chatIn(there).resume(true)).read[0], /no record/);
      assert.match(there.errors[0], /one journal/);
      assert.deepEqual(there.ran, []);
    });

    it('denies a call that cannot pause, for want of a key or a checkpointer', async () => {
      assert.match((await shopping([first('pay')], {}).say()).read[0], /needs approval/);
      const { dispatcher } = shop();
      const chat = chatOf(graphOf, langChainTools(dispatcher, KEY), [first('pay')], false);
      assert.match((await chat.say({})).read[0], /needs approval/);
      assert.equal((await dispatcher.calls.list()).calls[0].status, 'not_run');
    });

    it("names the fix for a tool's own interrupt()", async () => {
      const errors = [];
      const onError = ({ message }) => errors.push(message);
      const tools = langChainTools(dispatcherOf({ own: () => interrupt('Sure?') }, { onError }));
      assert.match((await chatOf(graphOf, tools, [first('own')]).say()).read[0], /interrupt\(\)/);
      assert.match(errors.join(), /Declare "ask" or "approval"/);
    });
  });
}

it("takes decisions by the interrupts' own ids where each call has its task", async () => {
  const { ran, dispatcher } = shop();
  const calls = [first('pay'), second('pay')];
  const chat = chatOf(GRAPHS.createAgent, langChainTools(dispatcher, KEY), calls);
  const { interrupts } = await chat.say();
  await chat.resume(
    Object.fromEntries(interrupts.map(({ id, value }) => [id, value.id === 'call_1'])),
  );
  assert.deepEqual(ran, ['pay 2']);
});

it('takes no yes that could mean either of the calls of one task', async () => {
  const { ran, dispatcher } = shop();
  const chat = chatOf(GRAPHS.ToolNode, langChainTools(dispatcher, KEY), [
    first('pay'),
    second('pay'),
  ]);
  await chat.say();
  assert.match((await chat.resume(true)).pauses[0].problems, /Resume with \{ "call_0"/);
  assert.deepEqual(ran, []);
});

it('sends events, and gives the whole value as the artifact', async () => {
  const seen = [];
  const registry = ToolRegistry.of(
    defineTool({
      name: 'list',
      description: 'Lists.',
      input: z.object({}),
      run: () => [1, 2],
      toModel: ({ length }) => `${length} rows.`,
    }),
  );
  const [list] = langChainTools(new Dispatcher({ registry }), {
    onEvent: ({ type }) => seen.push(type),
  });
  const message = await list.invoke({ type: 'tool_call', id: 'c1', name: 'list', args: {} });
  assert.deepEqual([message.content, message.artifact], ['2 rows.', [1, 2]]);
  assert.deepEqual(seen, ['call', 'start', 'result']);
});
