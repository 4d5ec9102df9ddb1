import assert from 'node:assert/strict';
import { it } from 'node:test';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { generateText } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { defineTool, Dispatcher, Tool, ToolRegistry } from 'toolbind';
import { aiSdkTools } from 'toolbind/ai-sdk';
import { langChainTools } from 'toolbind/langchain';
import { NestDispatcher, ToolbindModule } from 'toolbind/nestjs';
import { withPaging } from 'toolbind/paging';

const page = {
  rows: Array.from({ length: 20_000 }, (_, id) => ({ id, name: 'row' })),
  total: 20_000,
};
const list = defineTool({ name: 'list', description: 'Lists all the rows.', run: () => page });
const shop = () => new Dispatcher({ registry: ToolRegistry.of(list) });

const usage = { inputTokens: {}, outputTokens: {} };

/** For each host: makes of a view the means to call a tool, and to get what the model reads. */
const HOSTS = {
  // One run of a scripted model, which makes each call as it is asked for.
  'the AI SDK'(view) {
    let [asked, answer] = [deferred(), undefined];
    let calls = 0;
    const model = new MockLanguageModelV4({
      async doGenerate({ prompt }) {
        const { type, value } = prompt.at(-1).content[0].output ?? {};
        answer?.(type === 'json' ? JSON.stringify(value) : value);
        const [toolName, input, resolve] = await asked.promise;
        [asked, answer] = [deferred(), resolve];
        const call = {
          type: 'tool-call',
          toolCallId: `c${calls++}`,
          toolName,
          input: JSON.stringify(input),
        };
        return { content: [call], finishReason: { unified: 'tool-calls' }, usage, warnings: [] };
      },
    });
    const tools = aiSdkTools(view);
    const run = generateText({ model, tools, prompt: 'Find a row.', stopWhen: () => false });
    return (name, input) =>
      Promise.race([run, new Promise((resolve) => asked.resolve([name, input, resolve]))]);
  },
  LangChain(view) {
    const tools = langChainTools(view);
    return async (name, args) => {
      const tool = tools.find((one) => one.name === name);
      return (await tool.invoke({ type: 'tool_call', id: name, name, args })).text;
    };
  },
};

function deferred() {
  let resolve;
  return { promise: new Promise((settle) => (resolve = settle)), resolve };
}

async function assertPaged(call) {
  const { handle } = JSON.parse(await call('list', {}));
  const last = await call('read_result', { handle, offset: 19_999 });
  assert.equal(last, '{"items":[{"id":19999,"name":"row"}],"total":20000}');
}

for (const [host, callerOf] of Object.entries(HOSTS)) {
  it(`under ${host}, a long result is paged`, () => assertPaged(callerOf(withPaging(shop()))));

  it(`under ${host}, a long result without paging is still JSON`, async () => {
    assert.equal(JSON.parse(await callerOf(shop())('list', {})).total, 20_000);
  });
}

it("under Nest, a handle is its request's user's", async () => {
  class Rows {
    list() {
      return page;
    }
  }
  Tool('Lists all the rows.')(
    Rows.prototype,
    'list',
    Object.getOwnPropertyDescriptor(Rows.prototype, 'list'),
  );
  class App {}
  const toolbind = ToolbindModule.forRoot({ principal: ({ user }) => user });
  Module({ imports: [toolbind], providers: [Rows] })(App);
  const app = await NestFactory.createApplicationContext(App, { logger: false });
  const paged = withPaging(app.get(NestDispatcher));
  const callAs = (user) => async (name, args) =>
    (await paged.forRequest({ user }).dispatch([{ name, arguments: args }]))[0].text;

  await assertPaged(callAs('ann'));
  const { handle } = JSON.parse(await callAs('ann')('list', {}));
  assert.match(await callAs('bob')('read_result', { handle }), /^There is no result/);
  await app.close();
});
