// `aiSdkTurn` behind the SDK's own chat client and its message stream.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { convertToModelMessages, jsonSchema, pruneMessages, stepCountIs } from 'ai';
import { Exclude } from 'class-transformer';
import {
  defineTool,
  Dispatcher,
  MemoryJournal,
  ToolInfo,
  ToolRegistry,
  UnknownOutcomeError,
} from 'toolbind';
import { z } from 'zod';
import { chatWith, doubled, isVersion6, lostAt, Tab, to, viaJson } from './browser.mjs';
import { SCHEMA } from './host-contract.mjs';
import { shop } from './shop.mjs';

const EARLIER = /did not run again.*\nrun 1$/;
const SEND_AGAIN = /did not run.*send it again/;
const HELD = /has not run yet.*operator/;

const statuses = async ({ calls }) => (await calls.list()).calls.map(({ status }) => status);
const lastSaid = (messages) => messages.findLast(({ role }) => role === 'user').id;
const over = (tool, options) => {
  const declared = defineTool({ description: 'A tool.', input: z.object({}), ...tool });
  return new Dispatcher({ registry: ToolRegistry.of(declared), ...options });
};

const HISTORIES = {
  'UI messages': {},
  'model messages': async (sent) => ({
    messages: await convertToModelMessages(sent),
    turn: lastSaid(sent),
  }),
  'a pruned history': async (sent) => {
    const messages = await convertToModelMessages(sent);
    const pruned = pruneMessages({ messages, toolCalls: 'before-last-2-messages' });
    return { messages: pruned, turn: lastSaid(sent) };
  },
  'only the last turn': (sent) => ({
    messages: sent.slice(sent.findLastIndex(({ role }) => role === 'user')),
    turn: sent.at(-1).id,
  }),
};

for (const [history, options] of Object.entries(HISTORIES)) {
  const open = (hooks) => {
    const { dispatcher, ...rest } = shop(hooks);
    return { ...rest, dispatcher, tab: chatWith(dispatcher, options) };
  };

  describe(`with ${history}`, () => {
    it('a doubled POST writes once', async () => {
      const { ran, tab } = open();
      tab.network = doubled;
      await tab.say([to('note')]);
      tab.network = doubled;
      await tab.say([to('pay', 2)]);
      tab.network = doubled;
      await tab.decide(true, [to('note', 3)]);
      assert.deepEqual(ran, ['note 1', 'pay 2', 'note 3']);
    });

    it('regenerate() gives the earlier results, and asks nobody again', async () => {
      const { ran, tab } = open();
      await tab.say([to('note')], [to('pay', 2)]);
      await tab.decide(true, [to('note', 3)]);
      const [before] = tab.calls;
      const told = await tab.retry([to('note')], [to('pay', 2)], [to('note', 3)]);
      assert.notEqual(tab.calls[0].toolCallId, before.toolCallId);
      assert.match(told[0], EARLIER);
      assert.deepEqual([ran, tab.asked], [['note 1', 'pay 2', 'note 3'], []]);
    });

    it('regenerate() during a pause asks again, and both tabs together write once', async () => {
      const { ran, tab } = open();
      await tab.say([to('pay')]);
      const stale = tab.copy();
      await tab.retry([to('pay')]);
      await Promise.all([tab.decide(true), stale.decide(true)]);
      assert.deepEqual(ran, ['pay 1']);
    });

    it('a user who asks for the same thing again gets it again, though ids repeat', async () => {
      const { ran, tab } = open();
      const [note, pay] = [to('note'), to('pay')].map((call) => ({ ...call, id: 'call_0' }));
      for (let time = 0; time < 3; time++) await tab.say([note]);
      for (let time = 0; time < 2; time++) {
        await tab.say([pay]);
        await tab.decide(true);
      }
      assert.deepEqual(ran, ['note 1', 'note 1', 'note 1', 'pay 1', 'pay 1']);
    });

    it('equal writes of one turn all run, on both sides of a pause, and none on a retry', async () => {
      const { ran, tab } = open();
      await tab.say([to('note'), to('note')], [to('pay')]);
      await tab.decide(true, [to('note')], [to('pay')]);
      await tab.decide(true);
      const all = ['note 1', 'note 1', 'pay 1', 'note 1', 'pay 1'];
      assert.deepEqual(ran, all);
      await tab.retry([to('note'), to('note')], [to('pay')], [to('note')], [to('pay')]);
      assert.deepEqual([ran, tab.asked], [all, []]);
    });

    it('a no stands against a yes from a stale tab, with a record and an event', async () => {
      const events = [];
      const { ran, tab, dispatcher } = open({ onEvent: (event) => events.push(event) });
      await tab.say([to('pay')]);
      const stale = tab.copy();
      assert.deepEqual(await tab.decide(false), ['denied']);
      assert.equal(events.at(-1).result.error.code, 'denied');
      const [record] = (await dispatcher.calls.list()).calls;
      assert.deepEqual([record.status, typeof record.decision.at], ['not_run', 'string']);
      assert.match((await stale.decide(true))[0], /was denied/);
      assert.match((await tab.retry([to('pay')]))[0], /was denied/);
      assert.deepEqual(ran, []);
    });

    it('a yes stands against a no from a stale tab, whose model is told that it ran', async () => {
      const { ran, tab } = open();
      await tab.say([to('pay')]);
      const stale = tab.copy();
      await tab.decide(true);
      assert.deepEqual(await stale.decide(false), ['run 1']);
      assert.ok((await stale.say()).every((text) => text === 'run 1'));
      assert.deepEqual(ran, ['pay 1']);
    });

    it('a lost response is made good by a retry, or by the next message', async () => {
      for (const goOn of ['retry', 'say', 'submit']) {
        const { ran, tab } = open();
        tab.network = lostAt('tool-output-available');
        await tab.say([to('note')]);
        const told = await (goOn === 'retry' ? tab.retry([to('note')]) : tab[goOn]());
        if (goOn !== 'say' || history !== 'only the last turn') assert.match(told[0], /run 1$/);
        assert.deepEqual(ran, ['note 1']);
      }
    });

    it('a lost response to a yes is made good too', async () => {
      for (const goOn of ['submit', 'say']) {
        const { ran, tab } = open();
        await tab.say([to('pay')]);
        tab.network = lostAt('tool-output-available');
        await tab.decide(true);
        const told = await tab[goOn]();
        if (goOn !== 'say' || history.endsWith('messages')) assert.deepEqual(told, ['run 1']);
        assert.deepEqual(ran, ['pay 1']);
      }
    });

    it('the chat goes on when the user types instead of approving', async () => {
      const { ran, tab } = open();
      await tab.say([to('pay')]);
      await tab.say([to('note', 2)]);
      await tab.say();
      assert.deepEqual(ran, ['note 2']);
    });

    it('a yes to other arguments, or in another chat, runs nothing', async () => {
      const { ran, errors, tab } = open();
      await tab.say([to('pay', 5)]);
      const [altered, other] = [tab.copy(), tab.copy(tab.prepare, 'chat-8')];
      altered.calls[0].input.n = 5000;
      for (const each of [altered, other]) {
        assert.match((await each.decide(true))[0], /no record that the user was asked/);
      }
      assert.match(errors[0], /Give all processes one journal/);
      await tab.decide(true);
      assert.deepEqual(ran, ['pay 5']);
    });
  });
}

describe('an approval that is ignored', () => {
  it('is closed, so that a stale tab cannot run it', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('pay')]);
    const stale = tab.copy();
    for (let time = 0; time < 2; time++) assert.match((await tab.say())[0], SEND_AGAIN);
    assert.match((await stale.decide(true))[0], SEND_AGAIN);
    assert.deepEqual([ran, await statuses(dispatcher)], [[], ['not_run']]);
  });

  for (const goOn of [(tab) => tab.say(), (tab) => tab.decide(true), (tab) => tab.decide(false)]) {
    it(`does not break the chat once its tool is gone: ${goOn}`, async () => {
      const { ran, dispatcher } = shop();
      const before = chatWith(dispatcher);
      await before.say([to('pay')]);
      const tab = before.copy(chatWith(dispatcher.filter(/note/)).prepare);
      assert.match((await goOn(tab))[0], /did not run|^denied$/);
      await tab.say([to('note')]);
      assert.deepEqual([ran, await statuses(dispatcher)], [['note 1'], ['not_run', 'done']]);
    });
  }

  it('leaves no record for an operator once the journal has forgotten it', async () => {
    const before = chatWith(shop().dispatcher);
    await before.say([to('pay')]);
    const { dispatcher } = shop();
    assert.match((await before.copy(chatWith(dispatcher).prepare).say())[0], /no record/);
    assert.deepEqual(await statuses(dispatcher), []);
  });

  it('is closed if the user answers only a later one of its reply', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('pay', 1), to('pay', 2)]);
    await tab.click(true, [tab.asked[1]]);
    await tab.submit();
    assert.deepEqual([ran, await statuses(dispatcher)], [['pay 2'], ['not_run', 'done']]);
  });
});

describe('behind a pause', () => {
  it('a write is closed to a late retry, once the user has moved on', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('pay'), to('note', 2)]);
    const late = tab.copy();
    await tab.say();
    await late.retry([to('pay'), to('note', 2)]);
    assert.deepEqual(ran, []);
    await tab.say([to('note', 2)]);
    assert.deepEqual(ran, ['note 2']);
  });

  it('a write gets the result of the one in its place, if that answer was lost', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('pay'), to('note', 2)]);
    await tab.copy().decide(true, [to('note', 2)]);
    assert.match((await tab.say())[0], /did not run again.*\nrun 2$/);
    assert.deepEqual(ran, ['pay 1', 'note 2']);
  });

  it("only one of two equal writes gets an earlier request's result", async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('note')]);
    await tab.retry([to('pay', 2), to('note'), to('note')]);
    const told = await tab.decide(true, [to('note')]);
    assert.match(told[0], EARLIER);
    assert.match(told[1], SEND_AGAIN);
    assert.deepEqual(ran, ['note 1', 'pay 2', 'note 1']);
  });

  it('a write that is sent again holds up no equal one, even if errors are masked', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('pay'), to('note', 2)]);
    tab.calls[1].errorText = 'An error occurred.';
    await tab.decide(true, [to('note', 2)]);
    assert.equal((await tab.say([to('note', 2)]))[1], 'An error occurred.');
    assert.deepEqual(ran, ['pay 1', 'note 2', 'note 2']);
  });

  it('a write is not taken for a repeat of an equal one before the pause', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('note'), to('pay', 2), to('note')]);
    const told = await tab.decide(true);
    assert.deepEqual([told.filter((text) => SEND_AGAIN.test(text)).length, ran.length], [1, 2]);
  });

  for (const hooks of [{}, { authorize: () => true }]) {
    it(`a write is closed, and runs when it is sent again, given ${Object.keys(hooks)}`, async () => {
      const { ran, dispatcher } = shop(hooks);
      const tab = chatWith(dispatcher);
      await tab.say([to('note', 1), to('pay', 2), to('note', 3), to('pay', 4)]);
      assert.deepEqual([ran, tab.asked.length], [['note 1'], 1]);
      const told = await tab.decide(true, [to('note', 3)]);
      assert.equal(told.filter((text) => SEND_AGAIN.test(text)).length, 2);
      await tab.retry([to('note', 1), to('pay', 2), to('note', 3)]);
      assert.deepEqual(ran, ['note 1', 'pay 2', 'note 3']);
      assert.ok(!(await statuses(dispatcher)).some((status) => /waiting|pending/.test(status)));
    });
  }

  it("another pause is shown at once, and both run in the model's order", async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('refund', 1), to('pay', 2)]);
    await tab.click(true, tab.asked.reverse());
    await tab.submit();
    assert.deepEqual(ran, ['refund 1', 'pay 2']);
  });

  it('an approved call does not pass one that could not start, and that a stale tab may run', async () => {
    const database = { isDown: false };
    const authorize = ({ arguments: { n } }) =>
      n === 1 && database.isDown ? Promise.reject(new Error('Down.')) : true;
    const { ran, dispatcher } = shop({ authorize });
    const tab = chatWith(dispatcher);
    await tab.say([to('pay', 1), to('pay', 2)]);
    const stale = tab.copy();
    database.isDown = true;
    assert.match((await tab.decide(true))[1], SEND_AGAIN);
    database.isDown = false;
    await stale.decide(true);
    assert.deepEqual(ran, ['pay 1']);
  });

  it('a client tool is not handed over, nor is it ahead of a write', async () => {
    for (const name of ['pay', 'note']) {
      const tab = chatWith(shop().dispatcher);
      await tab.say([to(name), to('scan')]);
      assert.deepEqual(
        tab.handed.map(({ toolName }) => toolName),
        [name],
      );
      assert.match(tab.calls[1].errorText, SEND_AGAIN);
    }
  });

  it('a write does not pass a client tool', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('scan'), to('note')]);
    assert.deepEqual([ran, tab.calls[0].state], [[], 'input-available']);
  });
});

describe('a reply that was cut off', () => {
  const ENDINGS = {
    'at its limit': (part, out) =>
      out.enqueue(part.type === 'finish' ? { ...part, finishReason: { unified: 'length' } } : part),
    'without an end': (part, out) => void (part.type === 'finish' || out.enqueue(part)),
    'by an error': (part, out) => {
      if (part.type === 'finish') out.enqueue({ type: 'error', error: 'Overloaded.' });
      out.enqueue(part);
    },
  };
  for (const [how, mangle] of Object.entries(ENDINGS)) {
    it(`${how} asks nobody, hands over nothing, and never runs`, async () => {
      for (const name of ['pay', 'note', 'scan']) {
        const { ran, dispatcher } = shop();
        const tab = Object.assign(chatWith(dispatcher), { mangle });
        await tab.say([to(name)]).catch((error) => assert.match(error.message, /Overloaded/));
        assert.deepEqual([tab.asked, tab.handed.filter((c) => c.toolName === 'scan')], [[], []]);
        if (name !== 'scan') {
          // A page may show its button for any call.
          const eager = tab.copy();
          const approval = { id: 'a', approved: true };
          Object.assign(eager.calls[0], { state: 'approval-responded', approval });
          await eager.submit();
        }
        assert.match((await tab.say())[0], /did not run|was not run/);
        assert.deepEqual(ran, []);
      }
    });
  }
});

describe('a new message after a reply that was lost', () => {
  async function afterLostReply(...turns) {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    tab.network = lostAt('start-step');
    await tab.say(...turns);
    return { ran, tab };
  }

  it('does not repeat its writes, unless the model insists', async () => {
    const { ran, tab } = await afterLostReply([to('note')]);
    assert.match((await tab.say([to('note')]))[0], /equal one has succeeded for another message/);
    assert.deepEqual(ran, ['note 1']);
    await tab.retry([to('note')], [to('note')]);
    await tab.say([to('note')]);
    assert.equal(ran.length, 3);
  });

  it('is refused again if that refusal was lost too', async () => {
    const { ran, tab } = await afterLostReply([to('note')]);
    tab.network = lostAt('start-step');
    await tab.say([to('note')]);
    assert.match((await tab.say([to('note')]))[0], /equal one has succeeded/);
    assert.deepEqual(ran, ['note 1']);
  });

  it('is asked about a write that had only paused', async () => {
    const { ran, tab } = await afterLostReply([to('pay')]);
    await tab.say([to('pay')]);
    await tab.decide(true);
    assert.deepEqual(ran, ['pay 1']);
  });

  it('keeps a late retry from making a write that it has made', async () => {
    const { ran, tab } = await afterLostReply();
    const late = tab.copy();
    await tab.say([to('note')]);
    await late.retry([to('note')]);
    assert.deepEqual(ran, ['note 1']);
  });

  it('repeats a write that the history holds, though its turn did not end', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('note')], [to('pay', 2)]);
    await tab.say([to('note')]);
    assert.deepEqual(ran, ['note 1', 'note 1']);
  });

  for (const [does, anew] of [
    ['only asks', 'Which one do you mean?'],
    ["calls a tool of the program's own", [to('weather')]],
  ]) {
    it(`does not repeat its write, if the regenerated answer ${does}`, async () => {
      const { ran, dispatcher } = shop();
      const weather = { inputSchema: jsonSchema(SCHEMA), execute: () => 'Sunny.' };
      const tab = chatWith(dispatcher, { tools: { weather } });
      await tab.say([to('note')]);
      await tab.retry(anew);
      await tab.say([to('note')]);
      assert.deepEqual(ran, ['note 1']);
    });
  }

  /** Lets the model say something before the first part of this type. */
  function sayingBefore(type) {
    let hasSaid = false;
    return (part, out) => {
      if (!hasSaid && part.type === type) {
        hasSaid = true;
        out.enqueue({ type: 'text-start', id: 'said' });
        out.enqueue({ type: 'text-delta', id: 'said', delta: 'I will do that.' });
        out.enqueue({ type: 'text-end', id: 'said' });
      }
      out.enqueue(part);
    };
  }

  it('knows of a write whose stream was lost after the text before it', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    tab.mangle = sayingBefore('tool-call');
    tab.network = lostAt('tool-input-available');
    await tab.say([to('note')]);
    await tab.say([to('note')]);
    assert.deepEqual(ran, ['note 1']);
  });

  it('knows of a write after a lost yes, though text follows the call that asked', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    tab.mangle = sayingBefore('finish');
    await tab.say([to('pay')]);
    tab.network = lostAt('tool-output-available');
    await tab.decide(true, [to('note', 2)]);
    await tab.say();
    await tab.say([to('note', 2)]);
    assert.deepEqual(ran, ['pay 1', 'note 2']);
  });

  for (const [outcome, end] of [
    ['succeeded', () => 'Noted.'],
    ['lost its outcome', () => Promise.reject(new UnknownOutcomeError('No answer.'))],
  ]) {
    it(`knows of a write that has ${outcome} since the retryable error in the history`, async () => {
      // Once for the inspection, and once for the run.
      let [failures, runs] = [2, 0];
      const authorize = () => failures-- <= 0 || Promise.reject(new Error('Down.'));
      const run = () => (runs++, end());
      const tab = chatWith(over({ name: 'note', run }, { authorize, onError() {} }));
      tab.network = lostAt('finish-step');
      await tab.say([to('note')], [to('note')]);
      assert.equal(runs, 1);
      await tab.say([to('note')]);
      assert.equal(runs, 1);
    });
  }

  for (const [history, isLost, runs] of [
    ['lacks', true, 1],
    ['has', false, 2],
  ]) {
    it(`lets an operator run ${runs} of two equal holds, if the history ${history} the first`, async () => {
      const { ran, dispatcher } = shop({ authorize: () => ({ ask: 'Above the limit.' }) });
      const tab = chatWith(dispatcher);
      if (isLost) tab.network = lostAt('start-step');
      await tab.say([to('note')]);
      await tab.say([to('note')]);
      for (const { ref } of (await dispatcher.calls.list({ status: 'pending' })).calls) {
        await dispatcher.calls.decide(ref, true, { by: 'sam' });
        if (isLost) await dispatcher.resume(ref);
      }
      await tab.say();
      assert.equal(ran.length, runs);
    });
  }
});

it('regenerate() repeats no write, though the browser has put a later call into an older reply', async () => {
  const { ran, dispatcher } = shop();
  const tab = chatWith(dispatcher);
  await tab.say();
  await tab.say([to('note')], [to('pay')]);
  // `sendMessage()` does so if the older reply has a yes that got no answer.
  tab.messages[1].parts.push(tab.messages[3].parts.pop());
  assert.match((await tab.retry([to('note')])).at(-1), EARLIER);
  assert.deepEqual(ran, ['note 1']);
});

describe('a new message after a whole answer', () => {
  const STORED = {
    'no calls': (parts) => parts.filter((part) => !part.toolCallId),
    'only text': (parts) => parts.filter(({ type }) => type === 'text'),
    'no metadata': (parts) => parts.map((part) => ({ ...part, callProviderMetadata: undefined })),
    'data in place of its calls': (parts) => [
      ...parts.filter((part) => !part.toolCallId),
      { type: 'data-usage', data: {} },
    ],
  };
  for (const [kept, prune] of Object.entries(STORED)) {
    it(`makes the same write again, if the stored reply has ${kept}`, async () => {
      const { ran, dispatcher } = shop();
      const tab = chatWith(dispatcher, (sent) => ({
        messages: sent.map((message) => ({ ...message, parts: prune(message.parts) })),
      }));
      await tab.say([to('note')]);
      await tab.say([to('note')]);
      assert.deepEqual(ran, ['note 1', 'note 1']);
    });
  }

  it('tries a write again that has failed', async () => {
    const outcomes = [new Error('The card is not verified.'), 'Charged.'];
    const tab = chatWith(over({ name: 'note', run: () => outcomes.shift() }));
    await tab.say([to('note')]);
    assert.equal((await tab.say([to('note')])).at(-1), 'Charged.');
  });

  it('lets an operator resume a write that has failed before', async () => {
    const outcomes = [new Error('The card is not verified.'), 'Charged.'];
    const authorize = () => outcomes.length === 2 || { ask: 'A second try.' };
    const dispatcher = over({ name: 'note', run: () => outcomes.shift() }, { authorize });
    const tab = chatWith(dispatcher);
    await tab.say([to('note')]);
    await tab.say([to('note')]);
    const [{ ref }] = (await dispatcher.calls.list({ status: 'pending' })).calls;
    await dispatcher.calls.decide(ref, true, { by: 'sam' });
    assert.equal((await dispatcher.resume(ref))[0].text, 'Charged.');
  });

  it('makes the step of a tool again, which failed after it', async () => {
    const { ran, dispatcher } = shop();
    dispatcher.registry.register(
      new ToolInfo('tidy', 'Tidies.', SCHEMA),
      async (args, { step }) => {
        await step('first', { name: 'note', arguments: args });
        return new Error('The second step is missing.');
      },
    );
    const tab = chatWith(dispatcher);
    assert.match((await tab.say([to('tidy')]))[0], /second step is missing/);
    await tab.say([to('note')]);
    assert.deepEqual(ran, ['note 1', 'note 1']);
  });

  it('leaves the message before it free to make a write that the user has denied', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say('Which order?');
    await tab.say([to('pay')]);
    await tab.decide(false);
    tab.turns = [[to('pay')]];
    await tab.sendMessage({ text: 'The first one.', messageId: tab.messages[0].id });
    await tab.decide(true);
    assert.deepEqual(ran, ['pay 1']);
  });
});

describe('a model that insists in a new request', () => {
  /** The SDK's default: one step for each request, and a browser that sends the next. */
  function stepByStep(dispatcher) {
    const { prepare } = chatWith(dispatcher);
    return new Tab(async (body) => ({ ...(await prepare(body)), stopWhen: stepCountIs(1) }));
  }

  it('gets a write that had failed', async () => {
    const outcomes = [new Error('The card is not verified.'), 'Charged.'];
    const tab = stepByStep(over({ name: 'note', run: () => outcomes.shift() }));
    await tab.say([to('note')]);
    await tab.submit([to('note')]);
    await tab.submit([to('note')]);
    assert.equal(tab.calls.at(-1).output, 'Charged.');
  });

  it('gets a write that a lost reply had made', async () => {
    const { ran, dispatcher } = shop();
    const tab = stepByStep(dispatcher);
    tab.network = lostAt('start-step');
    await tab.say([to('note')]);
    await tab.say([to('note')]);
    assert.equal(ran.length, 1);
    await tab.submit([to('note')]);
    assert.equal(ran.length, 2);
  });

  it('does not get it if onError has masked the refusal', async () => {
    const { ran, dispatcher } = shop();
    const tab = stepByStep(dispatcher);
    tab.network = lostAt('start-step');
    await tab.say([to('note')]);
    await tab.say([to('note')]);
    tab.calls.at(-1).errorText = 'Something went wrong.';
    await tab.submit([to('note')]);
    assert.equal(ran.length, 1);
  });
});

describe('an equal write whose stream broke', () => {
  /** Drops the end of the model's reply with this number. */
  function breakAt(number) {
    let ends = 0;
    return (part, out) => (part.type === 'finish' && ++ends === number) || out.enqueue(part);
  }
  /** A browser that has the calls of the reply, but not what the server made of them. */
  function withoutLastOutputs(tab, count) {
    for (const part of tab.calls.slice(-count)) {
      Object.assign(part, { state: 'input-available', errorText: undefined });
    }
  }

  it("is not answered with the request's first", async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    tab.mangle = breakAt(2);
    await tab.say([to('note')], [to('note')]);
    withoutLastOutputs(tab, 1);
    for (const turns of [[[to('note')]], []]) {
      const told = await tab.say(...turns);
      assert.equal(told[0], 'run 1');
      assert.match(told[1], /did not run.*once more, send it again/);
    }
    assert.deepEqual(ran, ['note 1', 'note 1']);
  });

  it("is answered with an earlier request's, and only one of two is", async () => {
    const { dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('note')]);
    tab.mangle = breakAt(1);
    await tab.retry([to('note'), to('note')]);
    withoutLastOutputs(tab, 2);
    for (let message = 0; message < 2; message++) {
      const told = await tab.say();
      assert.equal(told.filter((text) => EARLIER.test(text)).length, 1);
      assert.equal(told.filter((text) => SEND_AGAIN.test(text)).length, 1);
    }
  });
});

describe("a policy's hold", () => {
  const authorize = ({ arguments: { n } }) => n < 100 || { ask: 'Above the limit.' };

  async function held(options, turn = [to('note', 500)]) {
    const { ran, dispatcher } = shop({ authorize });
    const tab = chatWith(dispatcher, options);
    await tab.say(turn);
    const [{ ref }] = (await dispatcher.calls.list({ status: 'pending' })).calls;
    return { ran, dispatcher, tab, ref };
  }

  if (!isVersion6)
    it('shows its reason and its ref', async () => {
      const { tab, ref } = await held();
      const shown = JSON.parse(tab.asked[0].approval.requestReason);
      assert.deepEqual([shown.approval.reason, shown.ref], ['Above the limit.', ref]);
    });

  it('outlasts a further message if it has replaced a call that was closed', async () => {
    const { ran, dispatcher } = shop({ authorize });
    const tab = chatWith(dispatcher);
    await tab.say([to('pay', 1), to('pay', 500)]);
    await tab.decide(true, [to('pay', 500)]);
    await tab.say();
    const [{ ref }] = (await dispatcher.calls.list({ status: 'pending' })).calls;
    await dispatcher.calls.decide(ref, true, { by: 'sam' });
    await tab.say();
    assert.deepEqual(ran, ['pay 1', 'pay 500']);
  });

  it('takes no yes or edit from the browser, and outlasts further messages', async () => {
    const { ran, dispatcher, tab } = await held();
    assert.match((await tab.copy().decide({ arguments: { n: 600 } }))[0], HELD);
    assert.match((await tab.copy().say())[0], HELD);
    assert.match((await tab.decide(true))[0], HELD);
    assert.match((await tab.say())[0], HELD);
    assert.deepEqual([ran, await statuses(dispatcher)], [[], ['pending']]);
  });

  it("runs once with the chat's next request after an operator's yes", async () => {
    const { ran, dispatcher, tab, ref } = await held();
    const [waiting, typing] = [tab.copy(), tab.copy()];
    await tab.decide(true);
    await dispatcher.calls.decide(ref, true, { by: 'lead' });
    const told = await Promise.all([tab.say(), waiting.decide(true), typing.say()]);
    assert.deepEqual([told.flat(), ran], [['run 1', 'run 1', 'run 1'], ['note 500']]);
  });

  it("tells the model of an operator's resume, or no", async () => {
    for (const decision of [true, { deny: 'Too much.' }]) {
      const { dispatcher, tab, ref } = await held();
      await tab.decide(true);
      await dispatcher.calls.decide(ref, decision);
      await dispatcher.resume(ref);
      assert.match((await tab.say())[0], decision === true ? /^run 1/ : /denied.*Too much/);
    }
  });

  it("ends with the user's no", async () => {
    const { dispatcher, tab } = await held();
    await tab.decide(false);
    assert.deepEqual(await statuses(dispatcher), ['not_run']);
  });

  it("is lifted by the user's yes with clientApproves", async () => {
    const { ran, tab } = await held({ clientApproves: true });
    await tab.decide(true);
    assert.deepEqual(ran, ['note 500']);
  });

  it('lets no later call of its reply pass, even with a yes', async () => {
    const { ran, tab } = await held({}, [to('note', 500), to('pay')]);
    await tab.decide(true);
    assert.deepEqual(ran, []);
  });

  it('is not got round by an edit, or by a yes from before the policy', async () => {
    const limit = { n: 100 };
    const authorize = ({ arguments: { n } }) => n < limit.n || { ask: 'Above the limit.' };
    const { ran, dispatcher } = shop({ authorize });
    const tab = chatWith(dispatcher);
    await tab.say([to('pay', 50)]);
    assert.match((await tab.decide({ arguments: { n: 500 } }))[0], /need another approval/);
    await tab.say([to('pay', 50), to('pay', 5)]);
    limit.n = 10;
    assert.match((await tab.decide(true))[1], HELD);
    assert.deepEqual(ran, []);
  });
});

it("another principal can neither decide nor read a user's call", async () => {
  const { ran, dispatcher } = shop({ principal: (user) => user });
  const tab = chatWith(dispatcher, { state: 'ana' });
  await tab.say([to('pay')]);
  const [yes, no, late] = [1, 2, 3].map(() =>
    tab.copy(chatWith(dispatcher, { state: 'bo' }).prepare),
  );
  await Promise.all([yes.decide(true), no.decide(false)]);
  assert.deepEqual(ran, []);
  assert.deepEqual(await tab.decide(true), ['run 1']);
  assert.match((await late.say())[0], /no record/);
});

it('a missing principal reaches onError, and breaks neither the stream nor the chat', async () => {
  const { ran, errors, dispatcher } = shop();
  const tab = chatWith(dispatcher, { state: 'ana' });
  for (const name of ['pay', 'note']) {
    assert.match((await tab.say([to(name)])).at(-1), /internal error/);
    assert.match(errors.pop(), /new Dispatcher\({ principal/);
  }
  assert.deepEqual(ran, []);
});

it('another process waits for the write that is running, and gives its result', async () => {
  let enter, finish;
  const entered = new Promise((resolve) => (enter = resolve));
  const run = () => (enter(), new Promise((resolve) => (finish = resolve)));
  const journal = new MemoryJournal();
  const [one, two] = [1, 2].map(() => over({ name: 'slow', run }, { journal }));
  const tab = chatWith(one);
  const first = tab.say([{ name: 'slow', args: {} }]);
  await Promise.race([entered, first]);
  for (let turn = 0; turn < 1000 && tab.calls.length === 0; turn++) await tick();
  // The second process polls a record that is running.
  const get = journal.get.bind(journal);
  journal.get = (ref) => (finish('finished'), get(ref));
  const next = tab.copy(chatWith(two).prepare).say();
  assert.deepEqual(await Promise.all([first, next]), [['finished'], ['finished']]);
});

describe('a call that is closed at its decision, and sent again', () => {
  const WAYS = {
    'an invalid edit': (tab) => tab.decide({ arguments: { n: 'some' } }, [to('refund')]),
    'a changed preview': (tab, order) => (order.total++, tab.decide(true, [to('refund')])),
    'a request without a decision': (tab) => tab.submit([to('refund')]),
  };
  for (const [way, close] of Object.entries(WAYS)) {
    it(`after ${way}, is the same write to regenerate()`, async () => {
      const { ran, order, dispatcher } = shop();
      const tab = chatWith(dispatcher);
      await tab.say([to('refund')]);
      await close(tab, order);
      await tab.click(true, tab.asked.slice(-1));
      await tab.submit();
      assert.match((await tab.retry([to('refund')]))[0], EARLIER);
      assert.deepEqual([ran, tab.asked], [['refund 1'], []]);
    });
  }
});

describe('a client tool', () => {
  const output = z.object({ city: z.string() });
  const LOCATE = [{ name: 'locate', args: {} }];
  const locating = () => over({ name: 'locate', external: true, output, run() {} });
  const give = (tab, output) => {
    const { toolName: tool, toolCallId } = tab.handed.at(-1);
    return tab.addToolOutput({ tool, toolCallId, output });
  };

  it('is handed a valid and authorized call, and no other', async () => {
    const authorize = ({ arguments: { n } }) => [true, 'Too many.', { ask: 'Large.' }][n];
    const tab = chatWith(shop({ authorize }).dispatcher);
    assert.match((await tab.say([to('scan', 'x')])).at(-1), /expected an integer/);
    assert.match((await tab.say([to('scan', 1)])).at(-1), /Too many/);
    assert.match((await tab.say([to('scan', 2)])).at(-1), /needs approval/);
    await tab.say([to('scan', '0')]);
    assert.deepEqual(
      tab.handed.map(({ input }) => input),
      [{ n: 0 }],
    );
  });

  for (const history of ['UI messages', 'model messages']) {
    it(`has its result checked against the tool's output, with ${history}`, async () => {
      const tab = chatWith(locating(), HISTORIES[history]);
      await tab.say(LOCATE);
      await give(tab, { city: 'Cork', street: 'Quay Road' });
      assert.deepEqual(await tab.submit(LOCATE), ['{"city":"Cork"}']);
      await give(tab, { town: 'Cork' });
      assert.match((await tab.submit())[1], /not as declared/);
    });
  }

  it('has an unknown outcome if the user moves on', async () => {
    const tab = chatWith(shop().dispatcher);
    await tab.say([to('scan')]);
    assert.match((await tab.say())[0], /outcome is unknown/);
  });

  it('lets the model try a write again that had failed before it', async () => {
    const { dispatcher } = shop();
    const outcomes = [new Error('The card is not verified.'), 'Charged.'];
    const run = () => outcomes.shift();
    dispatcher.registry.register(new ToolInfo('charge', 'Charges the card.', SCHEMA), run);
    const tab = chatWith(dispatcher);
    await tab.say([to('charge')], [to('scan')]);
    await tab.addToolOutput({ tool: 'scan', toolCallId: tab.calls[1].toolCallId, output: 'OK' });
    const told = await tab.submit([to('charge')], [to('charge')]);
    assert.match(told.at(-2), /did not run.*one more is wanted/);
    assert.equal(told.at(-1), 'Charged.');
  });

  it('does not make an equal write after it look like a retry', async () => {
    const { ran, dispatcher } = shop();
    const tab = chatWith(dispatcher);
    await tab.say([to('note')], [to('scan')]);
    await give(tab, 'scanned');
    await tab.submit([to('note')]);
    await tab.retry([to('note')], [to('note')]);
    assert.deepEqual(ran, ['note 1', 'note 1']);
  });
});

describe('what a browser gets', () => {
  class Account {
    owner = 'ana';
    iban = 'IE29';
    password = 'secret';
  }
  Exclude()(Account.prototype, 'password');
  const run = () => new Account();
  const account = { name: 'account', run, toModel: ({ iban }) => `Account ${iban}.` };
  const ACCOUNT = [{ name: 'account', args: {} }];

  for (const history of ['UI messages', 'model messages']) {
    it(`is the whole value without what is hidden, and the model only the text, with ${history}`, async () => {
      for (const [more, value] of [
        [{}, { owner: 'ana', iban: 'IE29' }],
        [{ output: z.object({ iban: z.string() }) }, { iban: 'IE29' }],
      ]) {
        const tab = chatWith(over({ ...account, ...more }), HISTORIES[history]);
        assert.deepEqual(await tab.say(ACCOUNT), ['Account IE29.']);
        assert.deepEqual(tab.calls[0].output.value, value);
        assert.deepEqual(await tab.say(), ['Account IE29.']);
      }
    });
  }

  it('has no value where middleware redacted the text', async () => {
    const middleware = async (_call, _context, next) => {
      const result = await next();
      return { ...result, text: result.text.replace('IE29', '***') };
    };
    const tab = chatWith(over(account, { middleware }));
    await tab.say(ACCOUNT);
    assert.equal(tab.calls[0].output, 'Account ***.');
  });

  it('is progress too, which the model never takes for a result', async () => {
    const heard = [];
    const run = async (_input, { progress }) => (progress({ progress: 1, total: 2 }), tick('done'));
    const onProgress = ({ progress }) => heard.push(progress);
    const tab = chatWith(over({ name: 'slow', run }), { streamProgress: true, onProgress });
    tab.network = async (post) => {
      const text = await (await post()).text();
      return new Response(
        text.slice(0, text.indexOf('\n\n', text.indexOf('toolbindProgress')) + 2),
      );
    };
    assert.deepEqual([await tab.say([{ name: 'slow', args: {} }]), heard], [['done'], [1]]);
    assert.deepEqual(viaJson(tab.calls[0].output), { toolbindProgress: { progress: 1, total: 2 } });
    assert.deepEqual(await tab.say(), ['done']);
  });

  it('is a failure when progress is streamed', async () => {
    const tab = chatWith(shop().dispatcher, { streamProgress: true });
    assert.match((await tab.say([to('note', 'x')]))[0], /expected an integer/);
  });
});
