import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { describe, it } from 'node:test';
import { generateText, stepCountIs, streamText } from 'ai';
import { Exclude } from 'class-transformer';
import { ToolContent } from 'toolbind';
import { aiSdkTools } from 'toolbind/ai-sdk';
import { scriptedModel } from '../../../../build/samples/frameworks/ai-sdk-model.js';
import { call, dispatcherOf, hostContract, meeting, SCHEMA } from './host-contract.mjs';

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

  function answered({ steps, history }, approved) {
    const { approvalId } = steps[0].content.find(({ type }) => type === 'tool-approval-request');
    const content = [{ type: 'tool-approval-response', approvalId, approved }];
    return [...history, { role: 'tool', content }];
  }

  function payments(options) {
    const paid = [];
    const pay = { run: ({ n }) => (paid.push(n), 'paid'), approval: ({ n }) => n === 500 };
    return { paid, tools: aiSdkTools(dispatcherOf({ pay }, options)) };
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
        const model = scriptedModel([call('pay')]);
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

    it('asks the user when the predicate holds for the converted arguments', async () => {
      const { paid, tools } = payments();
      const paused = await play(tools, [[call('pay', { n: 5 }), call('pay', { n: '500' })]]);
      assert.deepEqual(paid, [5]);
      await play(tools, [], { messages: answered(paused, false) });
      assert.deepEqual(paid, [5]);
      const messages = JSON.parse(JSON.stringify(answered(paused, true)));
      await play(tools, [], { messages });
      assert.deepEqual(paid, [5, 500]);
    });

    it('gives the predicate the conversation', async () => {
      const approval = (_args, { conversationId }) => conversationId === 'risky';
      const dispatcher = dispatcherOf({ pay: { run() {}, approval } });
      const tools = aiSdkTools(dispatcher, { conversationId: 'risky' });
      const [step] = (await play(tools, [[call('pay')]])).steps;
      assert.ok(step.content.some(({ type }) => type === 'tool-approval-request'));
    });

    it('does not ask the user about an invalid call', async () => {
      const tools = aiSdkTools(dispatcherOf({ pay: { run() {}, approval: true } }));
      const { outputs } = await play(tools, [[call('pay', { n: 'all' })]]);
      assert.match(outputs[0].value, /expected an integer/);
    });

    // The other tests are about the `toolApproval` setting, which came with version 7.
    if (isVersion6) return;

    it("denies the call when the SDK's toolApproval setting skips the question", async () => {
      const { paid, tools } = payments();
      const toolApproval = () => undefined;
      const { outputs } = await play(tools, [[call('pay', { n: 500 })]], { toolApproval });
      assert.match(outputs[0].value, /needs approval/);
      assert.deepEqual(paid, []);
    });

    it('does not stretch an approval to a later call with the same id', async () => {
      const { paid, tools } = payments();
      const turn = [call('pay', { n: 500 })];
      const messages = answered(await play(tools, [turn]), true);
      await play(tools, [turn], { messages, toolApproval: () => undefined });
      assert.deepEqual(paid, [500]);
    });

    it("lets approve overrule the user, and takes the user's word where it is undecided", async () => {
      for (const verdict of [false, undefined]) {
        const { paid, tools } = payments({ approve: () => verdict });
        const toolApproval = { pay: 'user-approval' };
        const paused = await play(tools, [[call('pay', { n: 500 })]], { toolApproval });
        await play(tools, [], { messages: answered(paused, true), toolApproval });
        assert.deepEqual(paid, verdict === false ? [] : [500]);
      }
    });
  });
}
