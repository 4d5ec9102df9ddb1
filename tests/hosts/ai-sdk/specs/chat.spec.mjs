import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { describe, it } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import {
  convertToModelMessages,
  generateText,
  jsonSchema,
  readUIMessageStream,
  stepCountIs,
  streamText,
} from 'ai';
import { Exclude } from 'class-transformer';
import { defineTool, Dispatcher, ToolRegistry } from 'toolbind';
import { aiSdkApproval, aiSdkTools } from 'toolbind/ai-sdk';
import { withSearch } from 'toolbind/search';
import { z } from 'zod';
import { scriptedModel } from '../../../../build/samples/frameworks/ai-sdk-model.js';
import { dispatcherOf, SCHEMA } from './host-contract.mjs';
import { first, QUESTION, second, shop } from './shop.mjs';

const isVersion6 = createRequire(import.meta.url)('ai/package.json').version.startsWith('6.');
const GO = { role: 'user', content: 'Go.' };
const KEY = { idempotencyKey: 'chat-7' };
const viaJson = (value) => JSON.parse(JSON.stringify(value));
const over = (tool, options) =>
  new Dispatcher({
    registry: ToolRegistry.of(
      ...[tool]
        .flat()
        .map((each) => defineTool({ description: 'A tool.', input: z.object({}), ...each })),
    ),
    ...options,
  });

for (const generate of [generateText, streamText]) {
  /** One request. `read` is what the model was last told of each call. */
  async function request(tools, turns, messages = [GO], settings = {}) {
    const model = scriptedModel(...turns, 'Done.');
    const stopWhen = stepCountIs(9);
    const result = await generate({
      model,
      tools,
      messages: viaJson(messages),
      stopWhen,
      ...settings,
    });
    const parts = (await result.steps).flatMap((step) => step.content);
    const added = isVersion6 ? (await result.response).messages : await result.responseMessages;
    const { prompt } = [...model.doGenerateCalls, ...model.doStreamCalls].at(-1);
    const asked = parts.filter(({ type }) => type === 'tool-approval-request');
    const history = [...messages, ...added];
    const yes = (decision) => {
      const reason = decision && JSON.stringify(decision);
      const type = 'tool-approval-response';
      const content = asked.map(({ approvalId }) => ({ type, approvalId, approved: true, reason }));
      return [...history, { role: 'tool', content }];
    };
    const read = prompt
      .flatMap(({ role, content }) => (role === 'tool' ? content : []))
      .map(({ output }) => output.value);
    return { parts, asked, history, yes, read };
  }

  it(`${generate.name}: asks about a call behind call_tool, and runs it once`, async () => {
    const { ran, dispatcher } = shop();
    const send = (...args) => request(aiSdkTools(withSearch(dispatcher), KEY), ...args);
    const search = { id: 'call_0', name: 'search_tools', args: { query: 'refund' } };
    const call = { id: 'call_0', name: 'call_tool', args: { name: 'refund', arguments: { n: 1 } } };
    const { asked, yes } = await send([[search], [call]]);
    assert.deepEqual([asked.length, ran], [1, []]);
    await send([], yes());
    assert.equal((await send([], yes())).read.at(-1), 'run 1');
    assert.deepEqual(ran, ['refund 1']);
  });

  describe(`${generate.name}: at most once`, () => {
    for (const [how, options] of Object.entries({ 'with a key': KEY, 'without a key': {} })) {
      it(`runs a doubled approval once, ${how}`, async () => {
        const { ran, dispatcher } = shop();
        const send = (...args) => request(aiSdkTools(dispatcher, options), ...args);
        const { yes } = await send([[first('pay'), second('pay')]]);
        const answers = [...(await Promise.all([send([], yes()), send([], yes())]))];
        answers.push(await send([], yes()));
        assert.deepEqual(ran, ['pay 1', 'pay 2']);
        for (const { read } of answers) assert.deepEqual(read, ['run 1', 'run 2']);
      });

      it(`asks about a call that an earlier one of its step makes valid, ${how}`, async () => {
        const state = { isOpen: false, paid: 0 };
        const input = z.object({}).refine(() => state.isOpen, 'There is no account.');
        const dispatcher = over([
          { name: 'open', run: async () => (await tick(), (state.isOpen = true)) },
          { name: 'pay', input, approval: true, run: () => ++state.paid },
        ]);
        const tools = aiSdkTools(dispatcher, options);
        const turn = [first('open'), second('pay')].map((call) => ({ ...call, args: {} }));
        const { asked, yes } = await request(tools, [turn]);
        assert.deepEqual([asked.length, state.paid], [1, 0]);
        await request(tools, [], yes());
        assert.equal(state.paid, 1);
      });

      it(`runs an edit in place of the model's arguments, and no invalid one, ${how}`, async () => {
        const { ran, dispatcher } = shop();
        const tools = aiSdkTools(dispatcher, options);
        const { yes } = await request(tools, [[first('pay', 500)]]);
        const { read } = await request(tools, [], yes({ arguments: { n: 'some' } }));
        assert.match(read[0], /not valid.*expected an integer/);
        await request(tools, [], yes({ arguments: { n: 50 } }));
        assert.deepEqual(ran, ['pay 50']);
      });
    }

    it('keeps equal chats apart without a key', async () => {
      const { ran, dispatcher } = shop();
      const tools = aiSdkTools(dispatcher);
      for (let chat = 0; chat < 2; chat++)
        await request(tools, [], (await request(tools, [[first('pay')]])).yes());
      assert.equal(ran.length, 2);
    });

    it('gives a retried request its recorded result, and another chat its own', async () => {
      const { dispatcher } = shop();
      const read = [];
      for (const idempotencyKey of ['a', 'a', 'b']) {
        const tools = aiSdkTools(dispatcher, { idempotencyKey, conversationId: 'shared' });
        read.push(...(await request(tools, [[first('note')]])).read);
      }
      assert.deepEqual(read, ['run 1', 'run 1', 'run 2']);
    });

    it('runs the same call again in a later step and in a later turn', async () => {
      const { ran, dispatcher } = shop();
      const tools = aiSdkTools(dispatcher, KEY);
      const { history } = await request(tools, [[first('note')], [first('note')]]);
      await request(tools, [[first('note')]], [...history, GO]);
      assert.equal(ran.length, 3);
    });

    it("differs from the SDK's own tools, which run twice", async () => {
      for (const needsApproval of [true, false]) {
        let runs = 0;
        const tools = {
          pay: { inputSchema: jsonSchema(SCHEMA), needsApproval, execute: () => ++runs },
        };
        const { yes } = await request(tools, [[first('pay')]]);
        if (needsApproval) await Promise.all([1, 2].map(() => request(tools, [], yes())));
        else await request(tools, [[first('pay')]]);
        assert.equal(runs, 2);
      }
    });
  });

  describe(`${generate.name}: pauses`, () => {
    it('runs a call whose preview still holds, and denies one whose preview changed', async () => {
      for (const total of [20, 2000]) {
        const { ran, order, dispatcher } = shop();
        const tools = aiSdkTools(dispatcher, KEY);
        const { yes } = await request(tools, [[first('refund')]]);
        order.total = total;
        const { read } = await request(tools, [], yes());
        assert.match(read[0], total === 20 ? /run 1/ : /preview changed/);
        order.total = 20;
        await request(tools, [], yes());
        assert.equal(ran.length, total === 20 ? 1 : 0);
      }
    });

    it('releases nothing with a yes to other arguments, or from another chat', async () => {
      const { ran, errors, dispatcher } = shop();
      const { yes } = await request(aiSdkTools(dispatcher, KEY), [[first('pay', 5)]]);
      const altered = JSON.parse(JSON.stringify(yes()).replace('"n":5', '"n":5000'));
      const { read } = await request(aiSdkTools(dispatcher, KEY), [], altered);
      await request(aiSdkTools(dispatcher, { idempotencyKey: 'other' }), [], yes());
      assert.match(read[0], /no record that the user was asked/);
      assert.match(errors[0], /Give all processes one journal/);
      assert.deepEqual(ran, []);
    });

    it('names the key that a preview needs', async () => {
      const { ran, errors, dispatcher } = shop();
      const { asked } = await request(aiSdkTools(dispatcher), [[first('refund')]]);
      assert.deepEqual([asked, ran], [[], []]);
      assert.match(errors[0], /idempotencyKey: chatId/);
    });

    it('leaves a question to the model where the SDK cannot carry it', async () => {
      const { dispatcher } = shop();
      const { read } = await request(aiSdkTools(dispatcher, KEY), [[first('pick')]]);
      assert.match(read[0], /needs an answer.*Which size\?/);
    });

    it('hands the client a valid and authorized call, and no other', async () => {
      const { ran, dispatcher } = shop({
        authorize: (call) => call.arguments.n < 9 || 'Too many.',
      });
      const tools = aiSdkTools(dispatcher, KEY);
      const { parts } = await request(tools, [[first('scan', '3')]]);
      assert.deepEqual(
        parts.map(({ type, input }) => [type, input]),
        [['tool-call', { n: 3 }]],
      );
      assert.match((await request(tools, [[first('scan', 'x')]])).read[0], /expected an integer/);
      assert.match((await request(tools, [[first('scan', 10)]])).read[0], /Too many/);
      assert.deepEqual(ran, []);
    });

    it('never hands the client a call that needs approval first', async () => {
      const tools = aiSdkTools(shop().dispatcher, KEY);
      const { yes } = await request(tools, [[first('wipe')]]);
      assert.match((await request(tools, [], yes())).read[0], /cannot be reached from here/);
    });

    if (isVersion6) return;

    it("takes one yes once where the program's own toolApproval asks", async () => {
      const { ran, dispatcher } = shop();
      const tools = aiSdkTools(dispatcher, KEY);
      const settings = { toolApproval: () => 'user-approval' };
      const { yes } = await request(tools, [[first('pay'), second('note')]], [GO], settings);
      for (let click = 0; click < 2; click++) await request(tools, [], yes(), settings);
      assert.deepEqual(ran, ['pay 1', 'note 2']);
    });

    it('approves nothing by a toolApproval that skips the user', async () => {
      for (const status of [undefined, 'approved']) {
        const { ran, dispatcher } = shop();
        const tools = aiSdkTools(dispatcher, KEY);
        const { read } = await request(tools, [[first('pay')]], [GO], {
          toolApproval: () => status,
        });
        assert.match(read[0], /the user was not asked/);
        assert.deepEqual(ran, []);
      }
    });

    it('shows the preview through toolApproval, and leaves other tools their own rule', async () => {
      const { ran, dispatcher } = shop();
      const own = { inputSchema: jsonSchema(SCHEMA), needsApproval: true, execute: () => 'own' };
      const tools = { ...aiSdkTools(dispatcher, KEY), own };
      const settings = { toolApproval: aiSdkApproval(tools) };
      const { asked, yes } = await request(
        tools,
        [[first('refund', '7'), second('own')]],
        [GO],
        settings,
      );
      assert.equal(asked.length, 2);
      assert.deepEqual(JSON.parse(asked[0].reason), {
        approval: { description: 'Does refund.', arguments: { n: 7 }, preview: { total: 20 } },
      });
      await request(tools, [], yes(), settings);
      assert.deepEqual(ran, ['refund 7']);
    });

    for (const name of ['pick', 'buy']) {
      it(`puts the question of ${name} to the user, and takes only a valid answer`, async () => {
        const { ran, dispatcher } = shop();
        const tools = aiSdkTools(dispatcher, KEY);
        const settings = { toolApproval: aiSdkApproval(tools) };
        const { asked, yes } = await request(tools, [[first(name)]], [GO], settings);
        assert.equal(JSON.parse(asked[0].reason).question.message, QUESTION.message);
        for (const decision of [undefined, { answer: 'XL' }, { answer: 'M' }, { answer: 'S' }]) {
          await request(tools, [], yes(decision), settings);
        }
        assert.deepEqual(ran, [`${name} 1 M`]);
      });
    }
  });
}

describe('in a browser', () => {
  const ASKED = { id: 'm1', role: 'user', parts: [{ type: 'text', text: 'Go.' }] };
  const bare = (name) => [[{ id: 'call_0', name, args: {} }]];

  /** Every state of the reply that a browser sees, and what the model was told. */
  async function browse(tools, turns, uiMessages = [ASKED]) {
    const model = scriptedModel(...turns, 'Done.');
    const messages = await convertToModelMessages(viaJson(uiMessages), { tools });
    const stream = streamText({
      model,
      tools,
      messages,
      stopWhen: stepCountIs(9),
    }).toUIMessageStream();
    const message = uiMessages.at(-1).role === 'assistant' ? viaJson(uiMessages.at(-1)) : undefined;
    const states = [];
    for await (const state of readUIMessageStream({ stream, message })) states.push(state);
    const told = model.doStreamCalls.at(-1).prompt.findLast(({ role }) => role === 'tool');
    return { states, reply: states.at(-1), told: told?.content[0].output };
  }
  const toolPart = ({ parts }) => parts.findLast(({ type }) => type.startsWith('tool-'));

  class Account {
    owner = 'ana';
    iban = 'IE29';
    password = 'secret';
  }
  Exclude()(Account.prototype, 'password');
  const account = {
    name: 'account',
    run: () => new Account(),
    toModel: ({ iban }) => `Account ${iban}.`,
  };

  it('gets the whole value without what is hidden, while the model gets the text', async () => {
    const output = z.object({ iban: z.string() });
    for (const [more, value] of [
      [{}, { owner: 'ana', iban: 'IE29' }],
      [{ output }, { iban: 'IE29' }],
    ]) {
      const tools = aiSdkTools(over({ ...account, ...more }), KEY);
      for (let attempt = 0; attempt < 2; attempt++) {
        const { reply, told } = await browse(tools, bare('account'));
        assert.deepEqual(toolPart(reply).output.value, value);
        assert.deepEqual(told, { type: 'text', value: 'Account IE29.' });
        assert.deepEqual((await browse(tools, [], [ASKED, reply, ASKED])).told, told);
      }
    }
  });

  it('gets no value where middleware redacted the text', async () => {
    const middleware = async (_call, _context, next) => {
      const result = await next();
      return { ...result, text: result.text.replace('IE29', '***') };
    };
    const { states } = await browse(aiSdkTools(over(account, { middleware })), bare('account'));
    assert.equal(toolPart(states.at(-1)).output, 'Account ***.');
    assert.doesNotMatch(JSON.stringify(states), /IE29/);
  });

  it('gets progress, which the model never takes for a result', async () => {
    const heard = [];
    const run = async (_input, { progress }) => (progress({ progress: 1, total: 2 }), tick('done'));
    const onProgress = ({ progress }) => heard.push(progress);
    const tools = aiSdkTools(over({ name: 'slow', run }), { streamProgress: true, onProgress });
    const { states, reply, told } = await browse(tools, bare('slow'));
    const midway = states.find((state) => toolPart(state)?.output?.toolbindProgress);
    assert.deepEqual(viaJson(toolPart(midway).output), {
      toolbindProgress: { progress: 1, total: 2 },
    });
    assert.deepEqual([toolPart(reply).output, told.value, heard], ['done', 'done', [1]]);
    assert.match(
      (await browse(tools, [], [ASKED, midway, ASKED])).told.value,
      /outcome is unknown/,
    );
  });

  it('gets a failure when progress is streamed', async () => {
    const tools = aiSdkTools(shop().dispatcher, { streamProgress: true });
    assert.match((await browse(tools, [[first('note', 'x')]])).told.value, /expected an integer/);
  });

  it('approves twice, in a later step, and the call runs once', async () => {
    const { ran, dispatcher } = shop();
    const tools = aiSdkTools(dispatcher, KEY);
    const { reply } = await browse(tools, [[first('note')], [second('refund')]]);
    const part = toolPart(reply);
    Object.assign(part, {
      state: 'approval-responded',
      approval: { ...part.approval, approved: true },
    });
    await Promise.all([1, 2].map(() => browse(tools, [], [ASKED, reply])));
    assert.deepEqual(ran, ['note 1', 'refund 2']);
  });

  it("runs a client tool, whose result is checked against the tool's output", async () => {
    const output = z.object({ city: z.string() });
    const tools = aiSdkTools(over({ name: 'locate', external: true, output, run() {} }));
    const { reply } = await browse(tools, bare('locate'));
    const send = async (output) => {
      Object.assign(toolPart(reply), { state: 'output-available', output });
      return (await browse(tools, [], [ASKED, reply])).told.value;
    };
    assert.equal(await send({ city: 'Cork', street: 'Quay Road' }), '{"city":"Cork"}');
    assert.match(await send({ town: 'Cork' }), /not as declared/);
  });
});

const callDirectly = (tool) => tool.execute({}, { toolCallId: 'c1', messages: [] });

it('sends events', async () => {
  const seen = [];
  const { registry } = shop().dispatcher;
  const onEvent = ({ type }) => seen.push(type);
  await callDirectly(aiSdkTools(new Dispatcher({ registry }), { onEvent }).note);
  assert.deepEqual(seen, ['call', 'start', 'result']);
});

it('refuses an empty key', () => {
  assert.throws(() => aiSdkTools(shop().dispatcher, { idempotencyKey: '' }), /not empty/);
});
