// `aiSdkTurn` for a program that stores model messages, with `generateText` and `streamText`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { generateText, jsonSchema, stepCountIs, streamText } from 'ai';
import { defineTool, Dispatcher, MemoryJournal, ToolRegistry } from 'toolbind';
import { aiSdkTurn } from 'toolbind/ai-sdk';
import { withSearch } from 'toolbind/search';
import { z } from 'zod';
import { scriptedModel } from '../../../../build/samples/frameworks/ai-sdk-model.js';
import { isVersion6, to, toldTo, viaJson } from './browser.mjs';
import { dispatcherOf, SCHEMA } from './host-contract.mjs';
import { QUESTION, shop } from './shop.mjs';

const GO = { role: 'user', content: 'Go.' };
const CHAT = { conversationId: 'chat-7', turn: 'm1' };
const pending = async ({ calls }) => (await calls.list({ status: 'pending' })).calls;

/** What toolbind 0.2 left: the messages with a yes, and the journal's fields by their keys. */
const RELEASED = JSON.parse(readFileSync(new URL('paused-in-0.2.json', import.meta.url), 'utf8'));

for (const generate of [generateText, streamText]) {
  /** One request. `options` are those of `aiSdkTurn`, and `after` what the program puts after it. */
  async function request(dispatcher, turns, messages = [GO], options = {}, after = {}) {
    const model = scriptedModel(...turns, 'Done.');
    const turn = await aiSdkTurn(dispatcher, { ...CHAT, messages: viaJson(messages), ...options });
    const result = await generate({ model, stopWhen: stepCountIs(9), ...turn, ...after });
    const parts = (await result.steps).flatMap((step) => step.content);
    const added = isVersion6 ? (await result.response).messages : await result.responseMessages;
    const asked = parts.filter(({ type }) => type === 'tool-approval-request');
    const history = [...messages, ...added];
    /** The history with a message for each decision. */
    const decided = (decision = true) => {
      const reason = typeof decision === 'object' ? JSON.stringify(decision) : undefined;
      const response = { type: 'tool-approval-response', approved: Boolean(decision), reason };
      const answers = asked.map(({ approvalId }) => [{ ...response, approvalId }]);
      return [...history, ...answers.map((content) => ({ role: 'tool', content }))];
    };
    return { parts, asked, history, decided, told: toldTo(model) };
  }

  describe(generate.name, () => {
    it('runs doubled approvals once, in order', async () => {
      const { ran, dispatcher } = shop();
      const { decided } = await request(dispatcher, [[to('pay', 1), to('pay', 2)]]);
      const answers = await Promise.all([1, 2].map(() => request(dispatcher, [], decided())));
      assert.deepEqual(ran, ['pay 1', 'pay 2']);
      for (const { told } of answers) assert.deepEqual(told, ['run 1', 'run 2']);
    });

    it('keeps the first decision, and a history that is valid with either', async () => {
      for (const first of [true, false]) {
        const { ran, dispatcher } = shop();
        const { decided } = await request(dispatcher, [[to('pay')]]);
        for (const decision of [first, !first]) {
          const { history } = await request(dispatcher, [], decided(decision));
          const { told } = await request(dispatcher, [], [...history, GO], { turn: 'm2' });
          assert.match(told.join('|'), first ? /^run 1$/ : /^[^|]*denied[^|]*$/);
        }
        assert.equal(ran.length, first ? 1 : 0);
      }
    });

    it('closes an approval that the user ignored, with every later message', async () => {
      const { ran, dispatcher } = shop();
      let { history, decided } = await request(dispatcher, [[to('pay')]]);
      for (const turn of ['m2', 'm3']) {
        const next = await request(dispatcher, [], [...history, GO], { turn });
        assert.match(next.told[0], /the conversation moved on/);
        history = next.history;
      }
      await request(dispatcher, [], decided());
      assert.deepEqual(ran, []);
    });

    it('asks about a call behind call_tool, and runs it once', async () => {
      const { ran, dispatcher } = shop();
      const search = { name: 'search_tools', args: { query: 'refund' } };
      const call = { name: 'call_tool', args: { name: 'refund', arguments: { n: 1 } } };
      const { asked, decided } = await request(withSearch(dispatcher), [[search], [call]]);
      assert.deepEqual([asked.length, ran], [1, []]);
      await request(withSearch(dispatcher), [], decided());
      assert.equal((await request(withSearch(dispatcher), [], decided())).told.at(-1), 'run 1');
      assert.deepEqual(ran, ['refund 1']);
    });

    it('asks when the rule holds for the converted arguments, and not about an invalid call', async () => {
      const paid = [];
      const pay = { run: ({ n }) => paid.push(n), approval: ({ n }) => n === 500 };
      const dispatcher = dispatcherOf({ pay });
      const turn = [to('pay', 'all'), to('pay', 5), to('pay', '500')];
      const { asked, decided } = await request(dispatcher, [turn]);
      assert.deepEqual([asked.length, paid], [1, [5]]);
      await request(dispatcher, [], decided());
      assert.deepEqual(paid, [5, 500]);
    });

    it('asks about a call that an earlier one of its step makes valid', async () => {
      const state = { isOpen: false, paid: 0 };
      const input = z.object({}).refine(() => state.isOpen, 'There is no account.');
      const tools = [
        {
          name: 'open',
          input: z.object({}),
          run: async () => (await tick(), (state.isOpen = true)),
        },
        { name: 'pay', input, approval: true, run: () => ++state.paid },
      ].map((each) => defineTool({ description: 'A tool.', ...each }));
      const dispatcher = new Dispatcher({ registry: ToolRegistry.of(...tools) });
      const turn = ['open', 'pay'].map((name) => ({ name, args: {} }));
      const { asked, decided } = await request(dispatcher, [turn]);
      assert.deepEqual([asked.length, state.paid], [1, 0]);
      await request(dispatcher, [], decided());
      assert.equal(state.paid, 1);
    });

    it('lets a read pass a paused read, but not a paused write', async () => {
      const read = { run: () => 'read', parallel: true };
      const tools = { read, peek: { ...read, approval: true }, pay: { run() {}, approval: true } };
      for (const [name, type] of Object.entries({ peek: 'tool-result', pay: 'tool-error' })) {
        const { parts } = await request(dispatcherOf(tools), [[to(name), to('read')]]);
        assert.equal(parts.findLast(({ toolName }) => toolName === 'read').type, type);
      }
    });

    it('runs each of several calls that share an id', async () => {
      const { ran, dispatcher } = shop();
      await request(dispatcher, [[1, 1, 2].map((n) => ({ ...to('note', n), id: 'call' }))]);
      assert.deepEqual(ran, ['note 1', 'note 1', 'note 2']);
    });

    it("runs an edit in place of the model's arguments", async () => {
      const { ran, dispatcher } = shop();
      const { decided } = await request(dispatcher, [[to('pay', 500)]]);
      await request(dispatcher, [], decided({ arguments: { n: 50 } }));
      assert.deepEqual(ran, ['pay 50']);
    });

    it('runs a call whose preview still holds, and denies one whose preview changed', async () => {
      for (const total of [20, 2000]) {
        const { ran, order, dispatcher } = shop();
        const { decided } = await request(dispatcher, [[to('refund')]]);
        order.total = total;
        const { told } = await request(dispatcher, [], decided());
        assert.match(told[0], total === 20 ? /run 1/ : /preview changed/);
        order.total = 20;
        await request(dispatcher, [], decided());
        assert.equal(ran.length, total === 20 ? 1 : 0);
      }
    });

    it('leaves nothing pending where the SDK cannot carry a pause', async () => {
      for (const [name, decision, why, hooks, after] of [
        ['pay', { arguments: { n: 'some' } }, /not valid.*expected an integer/],
        ['wipe', undefined, /cannot be reached from here/],
        ['pay', undefined, /the user was not asked/, { approve: () => undefined }],
        ['pick', undefined, /needs an answer.*Which size\?/, {}, { toolApproval: undefined }],
      ]) {
        const { ran, dispatcher } = shop(hooks);
        let last = await request(dispatcher, [[to(name)]], [GO], {}, after);
        if (decision) last = await request(dispatcher, [], last.decided(decision));
        assert.match(last.told[0], why);
        const { calls } = await dispatcher.calls.list();
        assert.deepEqual([ran, calls.map(({ status }) => status)], [[], ['not_run']]);
      }
    });

    it("uses the program's own prepareStep, with its model", async () => {
      const { ran, dispatcher } = shop();
      const model = scriptedModel([to('note', 7)], 'Done.');
      await request(dispatcher, [], [GO], { prepareStep: () => ({ model }) });
      assert.deepEqual(ran, ['note 7']);
    });

    it('runs nothing if its prepareStep is overridden, and names the fix', async () => {
      const { ran, errors, dispatcher } = shop();
      const after = { prepareStep: () => undefined };
      await request(dispatcher, [[to('note'), to('pay'), to('scan')]], [GO], {}, after);
      assert.deepEqual([ran, errors.length], [[], 3]);
      assert.match(errors[0], /Pass your own prepareStep and toolApproval to aiSdkTurn/);
    });

    it("leaves the program's own tools their approval, and lets the chat go on without it", async () => {
      const own = { inputSchema: jsonSchema(SCHEMA), needsApproval: true, execute: () => 'own' };
      const send = (...args) => request(shop().dispatcher, ...args, { tools: { own } });
      const { decided, history } = await send([[to('own')]], [GO]);
      assert.deepEqual((await send([], decided())).told, ['own']);
      assert.match((await send([], [...history, GO])).told[0], /no result/);
    });

    for (const [given, { options, messages, fields }] of Object.entries(RELEASED)) {
      it(`resumes an approval that 0.2 left waiting, given ${given}`, async () => {
        const journal = Object.assign(new MemoryJournal(), {
          readOlder: async (key) => fields[key],
        });
        const { ran, dispatcher } = shop({ journal });
        for (let click = 0; click < 2; click++) {
          assert.deepEqual((await request(dispatcher, [], messages, options)).told, [
            'run 1',
            'run 1',
          ]);
        }
        assert.deepEqual(ran, ['refund 2']);
      });
    }

    // The other tests are about the `toolApproval` setting, which came with version 7.
    if (isVersion6) return;

    it('shows the preview', async () => {
      const { asked } = await request(shop().dispatcher, [[to('refund', '7')]]);
      assert.deepEqual(JSON.parse(asked[0].reason).approval, {
        description: 'Does refund.',
        arguments: { n: 7 },
        preview: { total: 20 },
      });
    });

    for (const name of ['pick', 'buy']) {
      it(`puts the question of ${name} to the user, and takes only a valid answer`, async () => {
        const { ran, dispatcher } = shop();
        for (const decision of [true, { answer: 'XL' }, { answer: 'M' }]) {
          const { asked, decided } = await request(dispatcher, [[to(name)]]);
          assert.equal(JSON.parse(asked[0].reason).question.message, QUESTION.message);
          await request(dispatcher, [], decided(decision));
          await request(dispatcher, [], decided({ answer: 'S' }));
        }
        assert.deepEqual(ran, [`${name} 1 M`]);
      });
    }

    it("asks what the program's own toolApproval says, though approve would decide", async () => {
      const { ran, dispatcher } = shop({ approve: () => ({ result: 'Done.' }) });
      const options = { toolApproval: { wipe: 'user-approval' } };
      const { asked } = await request(dispatcher, [[to('wipe')]], [GO], options);
      assert.deepEqual([asked.length, ran], [1, []]);
    });

    for (const form of ['function', 'table']) {
      const saying = (status) => ({
        toolApproval: form === 'function' ? () => status : { note: status, pay: () => status },
      });

      it(`keeps the first decision where the program's own ${form} asks`, async () => {
        for (const first of [true, false]) {
          const { ran, dispatcher } = shop();
          const send = (...args) => request(dispatcher, ...args, saying('user-approval'));
          const { decided } = await send([[to('note'), to('pay', 2)]], [GO]);
          for (const decision of [first, !first, true]) await send([], decided(decision));
          assert.deepEqual(ran, first ? ['note 1', 'pay 2'] : []);
        }
      });

      it(`lets the program's own ${form} deny a call, but not approve it`, async () => {
        for (const status of [undefined, 'approved', 'denied']) {
          const { ran, dispatcher } = shop();
          const { told } = await request(dispatcher, [[to('pay')]], [GO], saying(status));
          assert.deepEqual([ran, told], [[], status === 'denied' ? ['denied'] : []]);
          assert.equal((await pending(dispatcher)).length, status === 'denied' ? 0 : 1);
        }
      });
    }
  });
}

it('names what is missing or wrong in its options', async () => {
  const { dispatcher } = shop();
  for (const [options, message] of [
    [{ messages: undefined }, /needs "messages"/],
    [{ conversationId: 7 }, /needs a "conversationId"/],
    [{ turn: undefined }, /needs "turn", the id of the user's last message/],
    [{ tools: { pay: {} } }, /"pay" is both in "tools" and a tool of the dispatcher/],
  ]) {
    await assert.rejects(aiSdkTurn(dispatcher, { ...CHAT, messages: [GO], ...options }), message);
  }
});
