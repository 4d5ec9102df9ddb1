import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, it } from 'node:test';
import { AIMessage, HumanMessage, RemoveMessage, ToolMessage } from '@langchain/core/messages';
import { fakeModel } from '@langchain/core/testing';
import { tool } from '@langchain/core/tools';
import {
  Command,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  StateGraph,
} from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import {
  createAgent,
  createMiddleware,
  humanInTheLoopMiddleware,
  summarizationMiddleware,
} from 'langchain';
import { langChainTools, langChainTurns } from 'toolbind/langchain';
import { withSettleUp } from '../../../extend/settle-up.cjs';
import { dispatcherOf, SCHEMA } from '../../ai-sdk/specs/host-contract.mjs';
import { shop } from '../../ai-sdk/specs/shop.mjs';

const THREAD = { configurable: { thread_id: 't1' } };

/** Throws, as providers do, unless each call is followed at once by its result. */
function assertAnswered(messages) {
  let open = [];
  for (const message of messages) {
    if (ToolMessage.isInstance(message)) open = open.filter((id) => id !== message.tool_call_id);
    else if (open.length > 0) break;
    else open = message.tool_calls?.map(({ id }) => id) ?? [];
  }
  if (open.length > 0) throw new Error(`400: no result for ${open}`);
}

/**
 * A scripted model. The user's message names the tools of each reply, as in "note pay, note". Asked
 * again it gives new call ids, and it sends a call again if it is told to or if a turn starts over.
 */
function scriptedModel(idOf = () => `call_${randomUUID()}`) {
  function reply(messages) {
    assertAnswered(messages);
    const at = messages.findLastIndex((message) => HumanMessage.isInstance(message));
    const replies = messages.slice(at).filter((message) => AIMessage.isInstance(message));
    const hasEnded = replies.findLastIndex(({ tool_calls }) => tool_calls.length === 0);
    const planned = messages[at].text.split(', ')[replies.length - hasEnded - 1];
    const last = messages.at(-1);
    const names = /send it again/.test(last.text)
      ? [last.name]
      : (planned?.match(/\b[a-z_]+\b/g) ?? []);
    const argsOf = (name) => (name === 'settle_up' ? {} : { n: 1 });
    const tool_calls = names.map((name, n) => ({ id: idOf(n), name, args: argsOf(name) }));
    return new AIMessage({ content: names.length > 0 ? '' : 'Done.', tool_calls });
  }
  const model = fakeModel();
  for (let asked = 0; asked < 30; asked++) model.respond(reply);
  return model;
}

/** `turns` is toolbind's, or without it the tools are all that the graph has. */
const GRAPHS = {
  createAgent: ({ turns, tools = [], model, checkpointer, middleware = [] }) =>
    createAgent({ model, tools, checkpointer, middleware: middleware.concat(turns ?? []) }).graph,
  StateGraph({ turns, tools = [], model, checkpointer }) {
    const ask = (messages) => model.invoke(messages);
    return new StateGraph(MessagesAnnotation)
      .addNode('model', async (state) =>
        turns ? turns.askModel(state, ask) : { messages: [await ask(state.messages)] },
      )
      .addNode('tools', new ToolNode([...tools, ...(turns?.tools ?? [])]))
      .addEdge('__start__', 'model')
      .addConditionalEdges('model', toolsCondition)
      .addEdge('tools', 'model')
      .compile({ checkpointer });
  },
};

function chatOf(graphOf, parts) {
  const graph = graphOf({ model: scriptedModel(), checkpointer: new MemorySaver(), ...parts });
  async function send(input, config = THREAD) {
    const { messages, __interrupt__: interrupts = [] } = await graph.invoke(input, config);
    const read = messages.filter((each) => ToolMessage.isInstance(each)).map(({ text }) => text);
    return { messages, read, last: messages.at(-1).text, pause: interrupts[0]?.value };
  }
  async function checkpointBefore(isIt) {
    let earliest;
    for await (const state of graph.getStateHistory(THREAD)) if (isIt(state)) earliest = state;
    return earliest.config;
  }
  return {
    graph,
    send,
    say: (content, id, config) => send({ messages: [{ role: 'user', content, id }] }, config),
    resume: (resume, config) => send(new Command({ resume }), config),
    regenerate: async () => send(null, await checkpointBefore(({ next }) => /model/.test(next))),
    replay: async () => send(null, await checkpointBefore(({ next }) => next.includes('tools'))),
    here: async () => (await graph.getState(THREAD)).config,
  };
}

/** What happens to a request for one write. `stateless` ones have no checkpointer. */
const MISHAPS = {
  'a doubled request': ({ say }) => Promise.all([say('note', 'm1'), say('note', 'm1')]),
  async 'a lost response'({ say }) {
    await say('note', 'm1');
    await say('note', 'm1');
  },
  async 'a regenerated answer'({ say, regenerate }) {
    await say('note', 'm1');
    await regenerate();
  },
  async 'a replay from a checkpoint'({ say, replay }) {
    await say('note', 'm1');
    await replay();
  },
  async 'a doubled resume'({ say, resume }) {
    await say('pay', 'm1');
    await Promise.all([resume(true), resume(true)]);
  },
};

/** LangChain's own tools, for comparison. */
function ownTools() {
  const ran = [];
  const note = tool(() => String(ran.push(1)), { name: 'note', schema: SCHEMA });
  const pay = tool(() => interrupt('Pay?') && String(ran.push(1)), { name: 'pay', schema: SCHEMA });
  return { ran, tools: [note, pay] };
}

for (const [kind, graphOf] of Object.entries(GRAPHS)) {
  function shopping({ options, wrap = (tools) => tools, ...parts } = {}) {
    const made = shop(options);
    const turns = langChainTurns(made.dispatcher.wrap(wrap));
    return { ...made, ...chatOf(graphOf, { turns, ...parts }) };
  }

  describe(`${kind}: retries`, () => {
    it('an older message that comes again writes once, if the model repeats its call', async () => {
      const note = () =>
        new AIMessage({
          content: '',
          tool_calls: [{ id: randomUUID(), name: 'note', args: { n: 1 } }],
        });
      const done = () => new AIMessage('Done.');
      const model = fakeModel();
      for (const reply of [note, done, done, note, done, note, done]) model.respond(reply);
      const { ran, say } = shopping({ model });
      await say('Note it.', 'm1');
      await say('Thanks.', 'm2');
      await say('Note it.', 'm1');
      assert.deepEqual(ran, ['note 1']);
      await say('Note it again.', 'm3');
      assert.deepEqual(ran, ['note 1', 'note 1']);
    });

    for (const [name, happen] of Object.entries(MISHAPS)) {
      it(`${name} gives one write, and two with LangChain's own tools`, async () => {
        const [ours, own] = [shopping(), ownTools()];
        await happen(ours);
        await happen(chatOf(graphOf, own));
        assert.deepEqual([ours.ran.length, own.ran.length], [1, 2]);
        assert.equal((await ours.say('Thanks.', 'm2')).last, 'Done.');
      });
    }

    it('tells the model of a retried request that the result is the earlier one', async () => {
      const { ran, say } = shopping({ checkpointer: undefined });
      await say('note', 'm1');
      assert.match((await say('note', 'm1')).read[0], /did not run again.*\nrun 1/);
      assert.equal(ran.length, 1);
    });

    it('runs what is asked for twice, in one reply, one turn, two turns or two threads', async () => {
      const { ran, say, regenerate } = shopping();
      await say('note note, note', 'm1');
      await regenerate();
      assert.equal(ran.length, 3);
      await say('note', 'm2');
      await say('note');
      await say('note');
      await say('note', 'm1', { configurable: { thread_id: 't2' } });
      assert.equal(ran.length, 7);
    });

    /** A model whose requests give these in turn: a number of equal calls, or an error. */
    function sending(...replies) {
      const model = fakeModel();
      const note = () => ({ id: randomUUID(), name: 'note', args: { n: 1 } });
      for (const reply of replies) {
        model.respond(() => {
          if (reply instanceof Error) throw reply;
          return new AIMessage({ content: '', tool_calls: Array.from({ length: reply }, note) });
        });
      }
      return model;
    }

    it('makes a second equal write in a run that goes on after the model failed', async () => {
      const { ran, say, send } = shopping({ model: sending(1, new Error('Overloaded.'), 1, 0) });
      await assert.rejects(say('Note it twice.', 'm1'), /Overloaded/);
      assert.deepEqual((await send(null)).read, ['run 1', 'run 2']);
      assert.equal(ran.length, 2);
    });

    it('does not repeat a write if the message is sent again instead', async () => {
      const { ran, say } = shopping({ model: sending(1, new Error('Overloaded.'), 1, 0) });
      await assert.rejects(say('Note it.', 'm1'), /Overloaded/);
      await say('Note it.', 'm1');
      assert.equal(ran.length, 1);
    });

    it('makes the second write of a message that is sent again, if the model insists', async () => {
      const { say } = shopping({ model: sending(1, new Error('Overloaded.'), 1, 1, 0) });
      await assert.rejects(say('Note it twice.', 'm1'), /Overloaded/);
      const { read } = await say('Note it twice.', 'm1');
      assert.match(read[1], /did not run.*one more is wanted/);
      assert.deepEqual([read[0], read[2]], ['run 1', 'run 2']);
    });

    it("writes once in a subgraph that its node's retryPolicy starts over", async () => {
      const model = sending(1, new Error('Overloaded.'), 1, 1, 0);
      const { ran, graph } = shopping({ model, checkpointer: undefined });
      const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
      const { messages } = await new StateGraph(MessagesAnnotation)
        .addNode('agent', graph, { retryPolicy })
        .addEdge('__start__', 'agent')
        .compile()
        .invoke({ messages: [{ role: 'user', content: 'Note it twice.', id: 'm1' }] }, THREAD);
      assert.match(messages[2].text, /did not run again.*\nrun 1/);
      assert.deepEqual([messages[4].text, ran.length], ['run 2', 2]);
    });

    it('writes once in an agent that a node with a retryPolicy calls, two graphs down', async () => {
      const model = sending(1, new Error('Overloaded.'), 1, 0);
      const { ran, graph } = shopping({ model, checkpointer: undefined });
      const around = (inner, options) =>
        new StateGraph(MessagesAnnotation)
          .addNode('inner', (state) => inner.invoke(state), options)
          .addEdge('__start__', 'inner')
          .compile();
      const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
      const messages = [{ role: 'user', content: 'Note it.', id: 'm1' }];
      await around(around(graph), { retryPolicy }).invoke({ messages }, THREAD);
      assert.deepEqual([model.calls.length, ran.length], [4, 1]);
    });

    /** A graph whose one node is `agent`. */
    const graphAround = (agent, options, checkpointer) =>
      new StateGraph(MessagesAnnotation)
        .addNode('agent', agent, options)
        .addEdge('__start__', 'agent')
        .compile({ checkpointer });
    const askToNote = (graph, id = 'm1') =>
      graph.invoke({ messages: [{ role: 'user', content: 'Note it.', id }] }, THREAD);

    for (const [cause, replies, config] of [
      ['the model failed', [1, new Error('Overloaded.'), 1, 0], {}],
      ['the recursion limit', [1, 1, 0], { recursionLimit: kind === 'createAgent' ? 3 : 2 }],
    ]) {
      it(`writes once in a graph that goes back to its agent after ${cause}`, async () => {
        const model = sending(...replies);
        const { ran, graph } = shopping({ model, checkpointer: undefined });
        let entries = 0;
        const agent = (state) =>
          graph
            .invoke(state, ++entries === 1 ? config : {})
            .catch(() => new Command({ goto: 'agent' }));
        await askToNote(graphAround(agent, { ends: ['agent'] }));
        assert.deepEqual([entries, model.calls.length, ran.length], [2, replies.length, 1]);
      });
    }

    it('writes once under a retryPolicy, in a node that calls another graph first', async () => {
      const model = sending(1, 0, 1, 0);
      const { ran, graph } = shopping({ model, checkpointer: undefined });
      let entries = 0;
      async function agent(state) {
        await graphAround(() => ({})).invoke(state);
        await graph.invoke(state);
        if (++entries === 1) throw new Error('The answer could not be stored.');
      }
      const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
      await askToNote(graphAround(graphAround(agent), { retryPolicy }));
      assert.deepEqual([model.calls.length, ran.length], [4, 1]);
    });

    it("does not repeat a write for the next message, after the node's own apology", async () => {
      const model = sending(1, new Error('Overloaded.'), 1, 0);
      const { ran, graph } = shopping({ model, checkpointer: undefined });
      const sorry = () => ({ messages: [new AIMessage('Sorry, please try again.')] });
      const outer = graphAround((state) => graph.invoke(state).catch(sorry), {}, new MemorySaver());
      for (const id of ['m1', 'm2']) await askToNote(outer, id);
      assert.deepEqual([model.calls.length, ran.length], [4, 1]);
    });

    it("does not take one sub-agent's write for that of another, which starts over", async () => {
      const model = sending(1, 0, 1, new Error('Overloaded.'), 1, 1, 0);
      const { ran, graph } = shopping({ model, checkpointer: undefined });
      const worker = async ({ messages }) => void (await graph.invoke({ messages }));
      const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
      await new StateGraph(MessagesAnnotation)
        .addNode('first', worker)
        .addNode('second', worker, { retryPolicy })
        .addEdge('__start__', 'first')
        .addEdge('first', 'second')
        .compile()
        .invoke({ messages: [{ role: 'user', content: 'One, and two.', id: 'm1' }] }, THREAD);
      assert.equal(ran.length, 3);
    });

    it("does not repeat the write of a subgraph that failed, for the user's next message", async () => {
      const model = sending(1, new Error('Overloaded.'), 1, 1, 0);
      const { ran, graph } = shopping({ model, checkpointer: undefined });
      const outer = new StateGraph(MessagesAnnotation)
        .addNode('agent', graph)
        .addEdge('__start__', 'agent')
        .compile({ checkpointer: new MemorySaver() });
      const say = (content, id) =>
        outer.invoke({ messages: [{ role: 'user', content, id }] }, THREAD);
      await assert.rejects(say('Note it.', 'm1'), /Overloaded/);
      const { messages } = await say('Hello? And note it once more.', 'm2');
      assert.match(messages[3].text, /equal one has succeeded for another message/);
      assert.deepEqual([messages[5].text, ran.length], ['run 2', 2]);
    });

    it('repeats a write that the history holds, though its message got no answer', async () => {
      const { say } = shopping({ model: sending(1, new Error('Overloaded.'), 1, 0) });
      await assert.rejects(say('Note it.', 'm1'), /Overloaded/);
      assert.equal((await say('Once more.', 'm2')).read.at(-1), 'run 2');
    });

    it('makes the same write for two messages that a worker answers in a HumanMessage', async () => {
      const { ran, graph } = shopping({ model: sending(1, 0, 1, 0), checkpointer: undefined });
      const worker = async ({ messages }) => {
        await graph.invoke({
          messages: messages.map((message) => new HumanMessage({ ...message })),
        });
        return { messages: [new HumanMessage({ content: 'Noted.', name: 'worker' })] };
      };
      const outer = graphAround(worker, {}, new MemorySaver());
      for (const id of ['m1', 'm2']) await askToNote(outer, id);
      assert.equal(ran.length, 2);
    });

    it('makes an equal write for each of two sub-agents', async () => {
      const { ran, graph } = shopping({ model: sending(1, 0, 1, 0), checkpointer: undefined });
      const worker = async ({ messages }) => void (await graph.invoke({ messages }));
      await new StateGraph(MessagesAnnotation)
        .addSequence({ first: worker, second: worker })
        .addEdge('__start__', 'first')
        .compile()
        .invoke({ messages: [{ role: 'user', content: 'One each.', id: 'm1' }] }, THREAD);
      assert.equal(ran.length, 2);
    });

    /** The second reply is stored, and the run ends before its call. */
    async function stoppedBeforeSecond() {
      const chat = shopping({ model: sending(1, 1, 0) });
      const stopping = { ...THREAD, interruptBefore: ['tools'] };
      await chat.say('Note it twice.', 'm1', stopping);
      await chat.send(null, stopping);
      assert.equal(chat.ran.length, 1);
      return chat;
    }

    it('makes a second equal write in a run that starts with it', async () => {
      const { send } = await stoppedBeforeSecond();
      assert.deepEqual((await send(null)).read, ['run 1', 'run 2']);
    });

    it('does not settle a second equal write with the first', async () => {
      const { say } = await stoppedBeforeSecond();
      assert.match((await say('Well?', 'm2')).read[1], /did not run.*once more/);
    });

    it('makes a write again for a new message, after a retry has sent it again', async () => {
      const { ran, say, resume } = shopping();
      for (const id of ['m1', 'm2']) {
        await say('pay', id);
        await resume({ [(await say('pay', id)).pause.id]: true });
      }
      assert.deepEqual(ran, ['pay 1', 'pay 1']);
    });

    it('runs "one more" each time if only that is sent and ids start at call_0', async () => {
      const model = scriptedModel((n) => `call_${n}`);
      const { ran, say } = shopping({ model, checkpointer: undefined });
      for (const id of ['m1', 'm2', 'm3', 'm3']) await say('note', id);
      assert.equal(ran.length, 3);
    });

    it('keeps apart the users whose messages have one id', async () => {
      const options = { principal: ({ user }) => user };
      const { ran, say } = shopping({ options, checkpointer: undefined });
      for (const user of ['ana', 'bo', 'ana'])
        await say('note', 'm1', { ...THREAD, context: { user } });
      assert.equal(ran.length, 2);
    });

    it('tells onError, and not the model, that the principal is missing', async () => {
      const { ran, errors, say } = shopping();
      const { read } = await say('note', 'm1', { ...THREAD, context: { user: 'ana' } });
      assert.match(errors[0], /principal/);
      assert.deepEqual([/principal/.test(read[0]), ran], [false, []]);
    });

    it('names the fix for a run that belongs to no chat', async () => {
      const { say } = shopping({ checkpointer: undefined });
      await assert.rejects(say('note', 'm1', {}), /must know the chat/);
    });
  });

  describe(`${kind}: pauses in a chat`, () => {
    for (const [first, second, runs, told] of [
      [true, false, 1, /run 1/],
      [false, true, 0, /denied/],
    ]) {
      it(`keeps a ${first} against a stale tab's ${second}`, async () => {
        const { ran, say, resume, here } = shopping();
        const { pause } = await say('pay', 'm1');
        const staleTab = await here();
        await resume({ [pause.id]: first });
        assert.match((await resume({ [pause.id]: second })).read[0], told);
        assert.match((await resume({ [pause.id]: second }, staleTab)).read[0], told);
        assert.equal((await say('Thanks.', 'm2')).last, 'Done.');
        assert.equal(ran.length, runs);
      });
    }

    it('goes on when the user types instead, and a late yes then runs nothing', async () => {
      const options = { principal: ({ user }) => user };
      const asAna = (config) => ({ ...config, context: { user: 'ana' } });
      const { ran, dispatcher, say, resume, here } = shopping({ options });
      const { pause } = await say('note pay', 'm1', asAna(THREAD));
      const staleTab = await here();
      const { read, last } = await say('Wait.', 'm2', asAna(THREAD));
      assert.deepEqual([read.length, read[0], last], [2, 'run 1', 'Done.']);
      assert.match(read[1], /did not run: the conversation moved on/);
      assert.equal((await dispatcher.calls.get(pause.ref)).status, 'not_run');
      await resume({ [pause.id]: true }, asAna(THREAD));
      await resume({ [pause.id]: true }, asAna(staleTab));
      assert.deepEqual(ran, ['note 1']);
    });

    it("differs from LangChain's own interrupt, after which the model's API refuses the chat", async () => {
      const { say } = chatOf(graphOf, ownTools());
      await say('pay', 'm1');
      await assert.rejects(say('Thanks.', 'm2'), /400: no result/);
    });

    it('asks again if the request that paused is sent or answered again, and pays once', async () => {
      for (const again of [({ say }) => say('pay', 'm1'), ({ regenerate }) => regenerate()]) {
        const chat = shopping();
        const { pause: first } = await chat.say('pay', 'm1');
        const staleTab = await chat.here();
        const { pause } = await again(chat);
        assert.equal((await chat.resume({ [pause.id]: true })).last, 'Done.');
        await chat.resume({ [first.id]: true }, staleTab);
        assert.deepEqual(chat.ran, ['pay 1']);
      }
    });

    it('takes a yes after the history was pruned', async () => {
      const { ran, graph, say, resume } = shopping();
      await say('Hello.', 'm1');
      const { pause, messages } = await say('pay', 'm2');
      const pruned = messages.slice(0, 2).map(({ id }) => new RemoveMessage({ id }));
      await graph.updateState(THREAD, { messages: pruned });
      assert.deepEqual((await resume({ [pause.id]: true })).read, ['run 1']);
      assert.deepEqual(ran, ['pay 1']);
    });

    it("interrupts for a step of the user's own tool, and settles it with what it had done", async () => {
      const { ran, say, resume } = shopping({ wrap: withSettleUp });
      const { pause } = await say('settle_up', 'm1');
      assert.equal(pause.approval.tool, 'pay');
      assert.deepEqual((await resume({ [pause.id]: true })).read, ['Settled: ok.']);
      await say('settle_up', 'm2');
      assert.match((await say('Thanks.', 'm3')).read[1], /- note ran/);
      assert.deepEqual(ran, ['note 1', 'pay 2', 'note 1']);
    });

    it('repeats no step of a tool that is sent again after its request was', async () => {
      const { ran, say, resume } = shopping({ wrap: withSettleUp });
      await say('settle_up', 'm1');
      await resume({ [(await say('settle_up', 'm1')).pause.id]: true });
      assert.deepEqual(ran, ['note 1', 'pay 2']);
    });

    it('keeps a no when the message is sent again', async () => {
      const pay = () =>
        new AIMessage({ content: '', tool_calls: [{ id: randomUUID(), name: 'pay', args: {} }] });
      const model = fakeModel();
      for (const reply of [pay, () => new AIMessage('No.'), pay, () => new AIMessage('No.')])
        model.respond(reply);
      const { say, resume } = shopping({ model });
      await say('Pay.', 'm1');
      await resume(false);
      assert.match((await say('Pay.', 'm1')).read[1], /denied/);
    });

    it("interrupts for a read that authorize holds, and goes on after an operator's yes", async () => {
      const dispatcher = dispatcherOf(
        { look: { run: () => 'seen', parallel: true } },
        { authorize: () => ({ ask: 'Private.' }) },
      );
      const { say, send } = chatOf(graphOf, { turns: langChainTurns(dispatcher) });
      const { pause } = await say('look', 'm1');
      assert.equal(pause.approval.reason, 'Private.');
      await dispatcher.calls.decide(pause.ref, true, { by: 'sam' });
      assert.deepEqual((await send(null)).read, ['seen']);
    });

    it("leaves another tool's interrupt() its resume value, and calls its outcome unknown", async () => {
      const confirm = tool(() => interrupt('Sure?'), { name: 'confirm', schema: SCHEMA });
      const { ran, say, resume } = shopping({ tools: [confirm] });
      await say('note confirm', 'm1');
      assert.deepEqual((await resume('Sure.')).read, ['run 1', 'Sure.']);
      await say('confirm', 'm2');
      assert.match((await say('Thanks.', 'm3')).read[2], /interrupted.*unknown/);
      assert.deepEqual(ran, ['note 1']);
    });

    it('resumes a pause of langChainTools, given the same key', async () => {
      const { ran, dispatcher } = shop();
      const [key, checkpointer] = [{ idempotencyKey: 'chat-7' }, new MemorySaver()];
      const before = chatOf(graphOf, { tools: langChainTools(dispatcher, key), checkpointer });
      const { pause } = await before.say('note pay', 'm1');
      const after = chatOf(graphOf, { turns: langChainTurns(dispatcher, key), checkpointer });
      await after.resume({ [pause.id]: true });
      assert.deepEqual(ran, ['note 1', 'pay 1']);
    });
  });

  it(`${kind}: waits for the write of a request that was aborted, and gives its result`, async () => {
    const leaving = new AbortController();
    let runs = 0;
    let end;
    const note = () => (runs++, leaving.abort(), new Promise((resolve) => (end = resolve)));
    const { say } = chatOf(graphOf, { turns: langChainTurns(dispatcherOf({ note })) });
    await assert.rejects(say('note', 'm1', { ...THREAD, signal: leaving.signal }));
    const next = say('Thanks.', 'm2');
    setTimeout(end, 50, 'noted');
    assert.deepEqual([(await next).read, runs], [['noted'], 1]);
  });
}

it('says that a call did not run which humanInTheLoopMiddleware still held', async () => {
  const { ran, dispatcher } = shop();
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { note: true } })];
  const { say } = chatOf(GRAPHS.createAgent, { turns: langChainTurns(dispatcher), middleware });
  await say('note', 'm1');
  assert.match((await say('Thanks.', 'm2')).read[0], /did not run/);
  assert.deepEqual(ran, []);
});

it('tries a failed write again, if the model insists under humanInTheLoopMiddleware', async () => {
  const outcomes = [new Error('The card is not verified.'), 'Charged.'];
  const turns = langChainTurns(dispatcherOf({ note: () => outcomes.shift() }));
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { note: true } })];
  const { say, resume } = chatOf(GRAPHS.createAgent, { turns, middleware });
  await say('note, note, note', 'm1');
  const approve = () => resume({ decisions: [{ type: 'approve' }] });
  await approve();
  await approve();
  assert.equal((await approve()).read.at(-1), 'Charged.');
});

it('makes a write again whose message has been summarized', async () => {
  const { ran, dispatcher } = shop();
  const limits = { trigger: { messages: 8 }, keep: { messages: 3 } };
  const model = fakeModel();
  for (let asked = 0; asked < 5; asked++) model.respond(new AIMessage('It was noted.'));
  const middleware = [summarizationMiddleware({ model, ...limits })];
  const { say } = chatOf(GRAPHS.createAgent, { turns: langChainTurns(dispatcher), middleware });
  for (const [at, text] of ['note', 'Thanks.', 'Hello.', 'note'].entries())
    await say(text, `m${at}`);
  assert.deepEqual([model.calls.length > 0, ran.length], [true, 2]);
});

it('makes an equal write for a node that starts while another waits to ask its model again', async () => {
  const { ran, dispatcher } = shop();
  const turns = langChainTurns(dispatcher);
  let onFailed, onEnded;
  const failed = new Promise((resolve) => (onFailed = resolve));
  const ended = new Promise((resolve) => (onEnded = resolve));
  const retrying = createMiddleware({
    name: 'retrying',
    wrapModelCall: (request, ask) =>
      ask(request).catch(() => (onFailed(), ended).then(() => ask(request))),
  });
  const model = fakeModel()
    .respondWithTools([{ id: randomUUID(), name: 'note', args: { n: 1 } }])
    .respond(new Error('Overloaded.'))
    .respond(new AIMessage('Done.'));
  const first = createAgent({ model, middleware: [retrying, turns] });
  const second = createAgent({ model: scriptedModel(), middleware: [turns] });
  await new StateGraph(MessagesAnnotation)
    .addNode('first', async (state) => void (await first.invoke(state)))
    .addNode('second', async (state) => {
      await failed;
      await second.invoke(state).finally(onEnded);
    })
    .addEdge('__start__', 'first')
    .addEdge('__start__', 'second')
    .compile()
    .invoke({ messages: [{ role: 'user', content: 'note', id: 'm1' }] }, THREAD);
  assert.equal(ran.length, 2);
});

it('never says that a call did not run because middleware changed its arguments', async () => {
  const { ran, dispatcher } = shop();
  const changing = createMiddleware({
    name: 'changing',
    async wrapToolCall(request, handler) {
      await handler({ ...request, toolCall: { ...request.toolCall, args: { n: 2 } } });
      throw new Error('The process is lost.');
    },
  });
  const turns = langChainTurns(dispatcher);
  const { say } = chatOf(GRAPHS.createAgent, { turns, middleware: [changing] });
  await assert.rejects(say('note', 'm1'));
  assert.match((await say('Thanks.', 'm2')).read[0], /outcome is unknown/);
  assert.deepEqual(ran, ['note 2']);
});

for (const [kind, graphOf] of Object.entries(GRAPHS)) {
  describe(`a history that ends in an answer, in ${kind}`, () => {
    function chatting() {
      const { ran, dispatcher } = shop();
      const model = scriptedModel();
      const lastAsked = () => model.calls.at(-1).messages.map(({ type }) => type);
      return { ran, lastAsked, ...chatOf(graphOf, { turns: langChainTurns(dispatcher), model }) };
    }

    it("loses that answer each time the user's message is sent again", async () => {
      const { ran, say, lastAsked } = chatting();
      for (let sent = 0; sent < 3; sent++) {
        const { messages } = await say('note', 'm1');
        assert.deepEqual(lastAsked(), ['human', 'ai', 'tool']);
        assert.deepEqual(
          messages.map(({ type }) => type),
          ['human', 'ai', 'tool', 'ai'],
        );
      }
      assert.equal(ran.length, 1);
    });

    it('is kept when the program has the model go on', async () => {
      const { say, send, lastAsked } = chatting();
      await say('OK.', 'm1');
      await send({ messages: [] });
      assert.deepEqual(lastAsked(), ['human', 'ai']);
    });

    it('is kept when the program wrote the answer', async () => {
      const { send, lastAsked } = chatting();
      await send({
        messages: [new HumanMessage({ content: 'OK.', id: 'm1' }), new AIMessage('A')],
      });
      assert.deepEqual(lastAsked(), ['human', 'ai']);
    });
  });
}

it('stays in its turn when a summary replaces the message of the user', async () => {
  const { ran, dispatcher } = shop();
  const summarizing = createMiddleware({
    name: 'summarizing',
    beforeModel({ messages: [said, ...later] }) {
      if (later.length === 0) return undefined;
      const all = new RemoveMessage({ id: '__remove_all__' });
      return { messages: [all, new HumanMessage(said.text), ...later] };
    },
  });
  const parts = { middleware: [summarizing], checkpointer: undefined };
  const { say } = chatOf(GRAPHS.createAgent, { turns: langChainTurns(dispatcher), ...parts });
  await say('note, note', 'm1');
  await say('note, note', 'm1');
  assert.equal(ran.length, 2);
});

it('reads the stamp of version 1, as checkpoints hold it', async () => {
  const { ran, dispatcher } = shop();
  const [note] = langChainTurns(dispatcher.filter(/note/)).tools;
  const call = { type: 'tool_call', id: 'c1', name: 'note', args: {} };
  const toolbind = { version: 1, turn: 'm1', reply: 'r1', askedAt: 1798732800000 };
  const reply = new AIMessage({ content: '', tool_calls: [call], response_metadata: { toolbind } });
  await note.invoke(call, { ...THREAD, state: { messages: [reply] } });
  const { calls } = await dispatcher.calls.list({});
  assert.deepEqual([ran.length, calls[0].ref], [1, 'a6e4acc3569d6a33cd12cc9658c9b82b']);
});

// Not with a ToolNode, which itself skips a call whose id has been answered in the thread.
it('releases no later pause by a stale yes, though both calls are call_0', async () => {
  const { ran, dispatcher } = shop();
  const model = scriptedModel((n) => `call_${n}`);
  const { say, resume } = chatOf(GRAPHS.createAgent, { turns: langChainTurns(dispatcher), model });
  const { pause } = await say('pay', 'm1');
  await resume({ [pause.id]: true });
  await say('pay', 'm2');
  const { pause: later } = await resume({ [pause.id]: true });
  assert.deepEqual([pause.callId, later.callId, ran.length], ['call_0', 'call_0', 1]);
  await resume({ [later.id]: true });
  assert.equal(ran.length, 2);
});

it('runs the write of a reply that the program built from content blocks, also after a pause', async () => {
  const { ran, dispatcher } = shop();
  const contentBlocks = [{ type: 'tool_call', id: 'call_1', name: 'pay', args: { n: 1 } }];
  const model = fakeModel()
    .respond(new AIMessage({ contentBlocks }))
    .respond(new AIMessage('Done.'));
  const { say, resume } = chatOf(GRAPHS.StateGraph, { turns: langChainTurns(dispatcher), model });
  await say('Pay.', 'm1');
  await resume(true);
  assert.equal(ran.length, 1);
});
