// A chat endpoint with a scripted model, and tabs that run the class behind `useChat` against it.
import { createRequire } from 'node:module';
import { AbstractChat, DefaultChatTransport, stepCountIs, streamText } from 'ai';
import { aiSdkTurn } from 'toolbind/ai-sdk';
import { scriptedModel } from '../../../../build/samples/frameworks/ai-sdk-model.js';

export const isVersion6 = createRequire(import.meta.url)('ai/package.json').version.startsWith(
  '6.',
);
export const viaJson = (value) => JSON.parse(JSON.stringify(value));

/** A scripted call. It gets a new id each time that the model is asked. */
export const to = (name, n = 1) => ({ name, args: { n } });

/** What the model was last told of each call. */
export function toldTo(model) {
  const { prompt = [] } = [...model.doGenerateCalls, ...model.doStreamCalls].at(-1) ?? {};
  return prompt
    .flatMap(({ role, content }) => (role === 'tool' ? content : []))
    .map(({ output }) => (output.type === 'execution-denied' ? 'denied' : output.value));
}

/** A first tab on an endpoint that does what the manual says. `options` may depend on the request. */
export function chatWith(dispatcher, options = {}) {
  return new Tab(async ({ id, messages }) => {
    const more = typeof options === 'function' ? await options(messages) : options;
    return aiSdkTurn(dispatcher, { messages, conversationId: id, ...more });
  });
}

export class Tab extends AbstractChat {
  /** What the browser was asked to run, or only told of. */
  handed = [];
  /** Set for one request: how it travels. It gets a function that posts, and gives the response. */
  network;
  /** Set for one request: changes the model's stream of parts. */
  mangle;

  /** `prepare` gives the options of `streamText` for a request's body. */
  constructor(prepare, messages = [], id = 'chat-7') {
    const state = {
      status: 'ready',
      messages,
      pushMessage: (message) => state.messages.push(viaJson(message)),
      replaceMessage: (at, message) => (state.messages[at] = viaJson(message)),
      snapshot: structuredClone,
    };
    const fetch = (_url, { body }) => {
      const { network = (post) => post() } = this;
      this.network = undefined;
      return network(() => this.#serve(JSON.parse(body)));
    };
    const onToolCall = ({ toolCall }) => void this.handed.push(toolCall);
    super({ id, state, onToolCall, transport: new DefaultChatTransport({ fetch }) });
    this.prepare = prepare;
  }

  async #serve(body) {
    const model = (this.model = scriptedModel(...this.turns, 'Done.'));
    const [{ mangle }, doStream] = [this, model.doStream];
    this.mangle = undefined;
    if (mangle) {
      model.doStream = async (request) => {
        const { stream } = await doStream(request);
        return { stream: stream.pipeThrough(new TransformStream({ transform: mangle })) };
      };
    }
    const request = { model, stopWhen: stepCountIs(9), onError() {} };
    const result = streamText({ ...request, ...(await this.prepare(body)) });
    return result.toUIMessageStreamResponse({ onError: (error) => error.message ?? error });
  }

  /** Another tab that shows what this one does now. */
  copy(prepare = this.prepare, id = this.id) {
    return new Tab(prepare, viaJson(this.messages), id);
  }

  get calls() {
    return this.messages.flatMap(({ parts }) => parts.filter((part) => part.toolCallId));
  }

  get asked() {
    return this.calls.filter(({ state }) => state === 'approval-requested');
  }

  // Each of these takes the model's turns, and gives what the model was told. It throws the chat's error.

  say(...turns) {
    return this.#send(turns, () => this.sendMessage({ text: 'Go.' }));
  }

  retry(...turns) {
    return this.#send(turns, () => this.regenerate());
  }

  submit(...turns) {
    return this.#send(turns, () => this.sendMessage());
  }

  /** Gives all open requests this decision: `true`, `false`, `{ arguments }` or `{ answer }`. */
  async decide(decision, ...turns) {
    await this.click(decision);
    return this.submit(...turns);
  }

  async click(decision, parts = this.asked) {
    const reason = typeof decision === 'object' ? JSON.stringify(decision) : undefined;
    for (const { approval } of parts) {
      await this.addToolApprovalResponse({ id: approval.id, approved: Boolean(decision), reason });
    }
  }

  async #send(turns, request) {
    this.turns = turns;
    await request();
    if (this.error) throw this.error;
    return toldTo(this.model);
  }
}

/** The request reaches the server twice at once, and the browser reads the second answer. */
export async function doubled(post) {
  const responses = await Promise.all([post(), post()]);
  const texts = await Promise.all(responses.map((response) => response.text()));
  return new Response(texts[1]);
}

/** The server does all its work, but the browser gets nothing from the first `type` of chunk on. */
export const lostAt = (type) => async (post) => {
  const events = (await (await post()).text()).split(/(?<=\n\n)/);
  const end = events.findIndex((event) => event.includes(`"type":"${type}"`));
  if (end < 0) throw new Error(`The response has no ${type}.`);
  return new Response(events.slice(0, end).join(''));
};
