import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { AIMessage } from '@langchain/core/messages';
import { Command, MemorySaver, MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { Module, UseGuards } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Tool } from 'toolbind';
import { aiSdkTools } from 'toolbind/ai-sdk';
import { withCode } from 'toolbind/code';
import { langChainTools } from 'toolbind/langchain';
import { NestDispatcher, ToolbindModule } from 'toolbind/nestjs';
import { shop } from '../../hosts/ai-sdk/specs/shop.mjs';

const KEY = { idempotencyKey: 'chat-7' };
const code =
  'await tools.note({ n: 1 }); for (const n of [2, 3]) await tools.pay({ n }); return "paid"';
const DENIED = /cannot be asked here[^]*- note\({"n":1}\) ran/;

describe('under LangGraph', () => {
  const messages = () => [
    new AIMessage({ content: '', tool_calls: [{ id: 's', name: 'run_code', args: { code } }] }),
  ];

  function graphOver(dispatcher, checkpointer) {
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('tools', new ToolNode(langChainTools(withCode(dispatcher), KEY)))
      .addEdge('__start__', 'tools')
      .compile({ checkpointer });
    return async (resume) => {
      const input = resume ? new Command({ resume }) : { messages: messages() };
      const state = await graph.invoke(input, { configurable: { thread_id: 't' } });
      return state.__interrupt__?.[0].value ?? state.messages.at(-1).text;
    };
  }

  it('each pause in a script is an interrupt, which only its own id ends', async () => {
    const { dispatcher, ran } = shop();
    const send = graphOver(dispatcher, new MemorySaver());
    const first = await send();
    assert.equal(first.approval.tool, 'pay');
    assert.match((await send(true)).problems, /under the id/);
    const second = await send({ [first.id]: true });
    assert.deepEqual(await send({ [first.id]: true }), second);
    assert.deepEqual(ran, ['note 1', 'pay 2']);
    assert.equal(await send({ [second.id]: true }), 'paid');
  });

  it('a script whose record is lost does not start anew', async () => {
    const [before, after, saver] = [shop(), shop(), new MemorySaver()];
    const { id } = await graphOver(before.dispatcher, saver)();
    assert.match(await graphOver(after.dispatcher, saver)({ [id]: true }), /record is gone/);
    assert.deepEqual(after.ran, []);
  });

  it('without a checkpointer the call is denied', async () => {
    assert.match(await graphOver(shop().dispatcher)(), DENIED);
  });
});

describe('under the AI SDK', () => {
  const approved = [
    {
      role: 'assistant',
      content: [
        { type: 'tool-call', toolCallId: 's', toolName: 'run_code', input: { code } },
        { type: 'tool-approval-request', approvalId: 'a', toolCallId: 's' },
      ],
    },
    {
      role: 'tool',
      content: [{ type: 'tool-approval-response', approvalId: 'a', approved: true }],
    },
  ];

  for (const options of [KEY, {}]) {
    it(`a pause in a script is a denial, even if the script was approved, given ${JSON.stringify(options)}`, async () => {
      const { dispatcher, ran } = shop();
      const { execute } = aiSdkTools(withCode(dispatcher), options).run_code;
      await assert.rejects(execute({ code }, { toolCallId: 's', messages: approved }), DENIED);
      assert.deepEqual(ran, ['note 1']);
    });
  }
});

it("under Nest, a script's calls pass their guards with the request", async () => {
  class Reports {
    sales() {
      return 12;
    }
  }
  const descriptor = Object.getOwnPropertyDescriptor(Reports.prototype, 'sales');
  Tool('Counts the sales of today.')(Reports.prototype, 'sales', descriptor);
  UseGuards({ canActivate: (context) => context.switchToHttp().getRequest().isAdmin })(Reports);
  class App {}
  Module({ imports: [ToolbindModule.forRoot()], providers: [Reports] })(App);
  const app = await NestFactory.createApplicationContext(App, { logger: false });

  const coding = withCode(app.get(NestDispatcher));
  const script = { code: 'return tools.sales().catch((error) => error.code)' };
  const runAs = async (isAdmin) =>
    (await coding.forRequest({ isAdmin }).dispatch([{ name: 'run_code', arguments: script }]))[0]
      .text;
  assert.deepEqual([await runAs(true), await runAs(false)], ['12', 'denied']);
  await app.close();
});
