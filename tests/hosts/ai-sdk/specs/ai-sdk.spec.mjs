import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { describe, it } from 'node:test';
import { generateText, stepCountIs, streamText } from 'ai';
import { Exclude } from 'class-transformer';
import { ToolContent } from 'toolbind';
import { aiSdkTools, aiSdkTurn } from 'toolbind/ai-sdk';
import { scriptedModel } from '../../../../build/samples/frameworks/ai-sdk-model.js';
import { call, dispatcherOf, hostContract, meeting, SCHEMA } from './host-contract.mjs';
import { shop } from './shop.mjs';

const GIF = 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7';

const isVersion6 = createRequire(import.meta.url)('ai/package.json').version.startsWith('6.');
const PROMPT = { role: 'user', content: 'Go.' };
const textOf = ({ type, value }) => (type === 'json' ? JSON.stringify(value) : value);

for (const generate of [generateText, streamText]) {
  /** Plays the turns, and gives the steps, the history and the last request to the model. */
  async function play(tools, turns, { messages = [{ ...PROMPT }], ...settings } = {}) {
    const model = scriptedModel(...turns, 'Done.');
    const stopWhen = stepCountIs(9);
    const result = await generate({ model, tools, messages, stopWhen, ...settings });
    const steps = await result.steps;
    const request = [...model.doGenerateCalls, ...model.doStreamCalls].at(-1);
    const outputs = request.prompt
      .flatMap(({ role, content }) => (role === 'tool' ? content : []))
      .map(({ output }) => output);
    const added = isVersion6 ? (await result.response).messages : await result.responseMessages;
    return { steps, request, outputs, history: [...messages, ...added] };
  }

  function approved({ steps, history }) {
    const { approvalId } = steps[0].content.find(({ type }) => type === 'tool-approval-request');
    const content = [{ type: 'tool-approval-response', approvalId, approved: true }];
    return [...history, { role: 'tool', content }];
  }

  describe(generate.name, () => {
    hostContract({
      toolsOf: aiSdkTools,
      join: (...sets) => Object.assign({}, ...sets),
      async run(tools, turns, abortSignal) {
        const { outputs } = await play(tools, turns, { abortSignal });
        abortSignal?.throwIfAborted();
        return outputs.map(textOf);
      },
    });

    for (const input of ['{"n":1}', '']) {
      it(`runs no call of a reply that was cut off, with the arguments '${input}'`, async () => {
        const cutOff = (part) =>
          part.type === 'tool-call'
            ? { ...part, input }
            : { ...part, finishReason: { unified: 'length' } };
        const model = scriptedModel([call('pay')], [call('pay')]);
        const [whole, { stream }] = [await model.doGenerate({}), await model.doStream({})];
        model.doGenerate = async () => cutOff({ ...whole, content: whole.content.map(cutOff) });
        const transform = (part, parts) => parts.enqueue(cutOff(part));
        model.doStream = async () => ({
          stream: stream.pipeThrough(new TransformStream({ transform })),
        });

        let runs = 0;
        const tools = aiSdkTools(dispatcherOf({ pay: () => ++runs }));
        const [step] = await (await generate({ model, tools, prompt: 'Go.' })).steps;
        assert.deepEqual([step.finishReason, step.toolCalls.length, runs], ['length', 1, 0]);
      });
    }

    it("tells the model each tool's name, description and schema", async () => {
      const { request } = await play(aiSdkTools(dispatcherOf({ count: () => 1 })), []);
      const [{ name, description, inputSchema }] = request.tools;
      assert.deepEqual([name, description], ['count', 'The count tool of a test.']);
      assert.deepEqual(inputSchema, SCHEMA);
    });

    it('lets users with their own tools write at once, even from one prompt object', async () => {
      const dispatcher = dispatcherOf({ write: meeting(2) });
      const messages = [PROMPT];
      const runs = ['ana', 'bo'].map((state) =>
        play(aiSdkTools(dispatcher, { state }), [[call('write')]], { messages }),
      );
      for (const { outputs } of await Promise.all(runs)) assert.equal(outputs[0].value, 'met');
    });

    it('gives the program plain data without what is excluded, and an error its code', async () => {
      class User {
        id = 2n ** 60n;
        password = 'secret';
      }
      Exclude()(User.prototype, 'password');
      const handlers = { user: () => new User(), digits: () => '12', big: () => 2n ** 60n + 1n };
      const turn = [...Object.keys(handlers).map((name) => call(name)), call('big', { n: 0.5 })];
      const [step] = (await play(aiSdkTools(dispatcherOf(handlers)), [turn])).steps;
      assert.deepEqual(Object.fromEntries(step.toolResults.map((r) => [r.toolName, r.output])), {
        user: { id: '1152921504606846976' },
        digits: '12',
        big: '1152921504606846977',
      });
      const { error } = step.content.find(({ type }) => type === 'tool-error');
      assert.equal(error.cause.code, 'invalid_arguments');
    });

    it('sends an image as an image', async () => {
      const image = { type: 'image', data: GIF, mimeType: 'image/gif' };
      const tools = aiSdkTools(dispatcherOf({ label: () => new ToolContent('Label:', image) }), {
        imagesFor: 'anthropic',
      });
      const { outputs } = await play(tools, [[call('label')]]);
      assert.deepEqual(JSON.parse(JSON.stringify(outputs[0].value)), [
        { type: 'text', text: 'Label:' },
        isVersion6
          ? { type: 'image-data', mediaType: 'image/gif', data: GIF }
          : { type: 'file', mediaType: 'image/gif', data: { type: 'data', data: GIF } },
      ]);
    });

    it('sends a note as text for an image that the API would not take', async () => {
      const label = () => new ToolContent({ type: 'image', data: GIF, mimeType: 'image/gif' });
      for (const imagesFor of ['openaiChat', 'gemini']) {
        const tools = aiSdkTools(dispatcherOf({ label }), { imagesFor });
        const [{ type, value }] = (await play(tools, [[call('label')]])).outputs;
        assert.deepEqual([type, value], ['text', '[image (image/gif) cannot be shown here]']);
      }
      assert.throws(() => aiSdkTools(dispatcherOf({ label }), { imagesFor: 'gpt' }), /one of/);
    });

    it('does not take data for parts', async () => {
      const data = { toolbindContent: [{ type: 'text', text: 'Hello' }] };
      const tools = aiSdkTools(dispatcherOf({ fetch: () => data }));
      const [{ type, value }] = (await play(tools, [[call('fetch')]])).outputs;
      assert.deepEqual([type, value], ['text', JSON.stringify(data)]);
    });

    it('with a key, replays a call that comes again under its id, in that chat only', async () => {
      let runs = 0;
      const dispatcher = dispatcherOf({ note: () => ++runs });
      const [turn, read] = [[call('note')], []];
      for (const idempotencyKey of ['a', 'a', 'b']) {
        const tools = aiSdkTools(dispatcher, { idempotencyKey, conversationId: 'shared' });
        read.push((await play(tools, [turn])).outputs[0].value);
      }
      assert.deepEqual(read, [1, 1, 2]);
    });

    it('with a key, runs a call with the same id again in a later step and a later turn', async () => {
      let runs = 0;
      const tools = aiSdkTools(dispatcherOf({ note: () => ++runs }), { idempotencyKey: 'a' });
      const turn = [call('note')];
      const { history } = await play(tools, [turn, turn]);
      await play(tools, [turn], { messages: [...history, PROMPT] });
      assert.equal(runs, 3);
    });

    for (const options of [{}, { idempotencyKey: 'a' }]) {
      it(`takes a doubled yes once where the program asks, given ${JSON.stringify(options)}`, async () => {
        let runs = 0;
        const { note } = aiSdkTools(dispatcherOf({ note: () => ++runs }), options);
        const tools = { note: { ...note, needsApproval: true } };
        const messages = approved(await play(tools, [[call('note')]]));
        await Promise.all([1, 2].map(() => play(tools, [], { messages })));
        assert.equal(runs, 1);
      });
    }

    it('closes a call that is held, since it cannot pause, and names aiSdkTurn', async () => {
      const errors = [];
      const hooks = {
        authorize: () => ({ ask: 'Large.' }),
        onError: (e) => errors.push(e.message),
      };
      const dispatcher = dispatcherOf({ pay: () => 'paid' }, hooks);
      const tools = aiSdkTools(dispatcher, { idempotencyKey: 'a' });
      assert.match((await play(tools, [[call('pay')]])).outputs[0].value, /the user was not asked/);
      assert.match(errors.join(), /"pay" pauses, which needs aiSdkTurn/);
      const { calls } = await dispatcher.calls.list();
      assert.deepEqual(
        calls.map(({ status }) => status),
        ['not_run'],
      );
    });
  });

  describe(`${generate.name} with aiSdkTurn`, () => {
    hostContract({
      toolsOf: (dispatcher, options) => [[dispatcher.with({ principal: () => 'ana' }), options]],
      join: (...sets) => sets.flat(),
      async run(sets, turns, abortSignal) {
        const chat = { conversationId: randomUUID(), turn: randomUUID(), abortSignal };
        let request = { messages: [PROMPT] };
        for (const [dispatcher, options] of sets) {
          request = await aiSdkTurn(dispatcher, { ...request, ...chat, ...options });
        }
        const { outputs } = await play(request.tools, turns, request);
        abortSignal?.throwIfAborted();
        return outputs.map(textOf);
      },
    });
  });
}

it('refuses at once a tool that pauses, and names aiSdkTurn', () => {
  for (const name of ['pay', 'pick', 'scan']) {
    const view = shop().dispatcher.filter(new RegExp(name));
    assert.throws(() => aiSdkTools(view), new RegExp(`"${name}" pauses, which needs aiSdkTurn`));
  }
});

it('sends events', async () => {
  const seen = [];
  const onEvent = ({ type }) => seen.push(type);
  const { note } = aiSdkTools(dispatcherOf({ note() {} }), { onEvent });
  await note.execute({}, { toolCallId: 'c1', messages: [] });
  assert.deepEqual(seen, ['call', 'start', 'result']);
});

it('refuses an empty key', () => {
  assert.throws(() => aiSdkTools(dispatcherOf({}), { idempotencyKey: '' }), /not empty/);
});
