// A reply is left open at each point of its batch. Once settled, the history must be one that the
// provider's loopback server takes, and must tell the model what really happened.
import { defineTool, Dispatcher, formats, ToolRegistry, UnknownOutcomeError } from 'toolbind';
import { dialects, withDialect } from 'toolbind/dialects';
import { requestRules } from '../samples/providers/request-rules';
import * as replies from './scripted/replies';

const said = { role: 'user', content: 'And now?' };

/** For each provider, the request that follows a reply, its answers and a new message. */
const REQUESTS = {
  openaiChat: (tools, reply, answers) => ({
    tools,
    messages: [formats.openaiChat.assistantMessage(reply), ...answers, said],
  }),
  openaiResponses: (tools, { output }, answers) => ({
    tools,
    input: [...output, ...answers, said],
  }),
  anthropic: (tools, { role, content }, answers) => ({
    tools,
    messages: [{ role, content }, ...answers, said],
  }),
  gemini: (tools, { candidates }, answers) => ({
    tools,
    contents: [candidates[0].content, ...answers, { role: 'user', parts: [{ text: 'And now?' }] }],
  }),
  geminiInteractions: (tools, { id }, input) => ({ tools, input, previous_interaction_id: id }),
  bedrock: (tools, { output }, answers) => ({
    toolConfig: { tools },
    messages: [output.message, ...answers],
  }),
};

const NOT_RUN = /did not run|not started/;
const UNKNOWN = /outcome is unknown|may have taken effect/;
const lose = () => Promise.reject(new UnknownOutcomeError('No answer.'));

/** The batch is `[first, middle, last]`. Each point says how `middle` behaves, and what must be told. */
const POINTS = {
  'not started': { isSent: false, ran: [], told: [NOT_RUN, NOT_RUN, NOT_RUN] },
  paused: { middle: { approval: true }, ran: ['first'], told: [/first ran/, NOT_RUN, NOT_RUN] },
  running: {
    isHeld: true,
    ran: ['first', 'middle'],
    told: [/first ran/, /middle ran/, NOT_RUN],
  },
  unknown: { after: lose, ran: ['first', 'middle'], told: [/first ran/, UNKNOWN, NOT_RUN] },
  'handed to the client': {
    middle: { external: true },
    ran: ['first'],
    told: [/first ran/, UNKNOWN, NOT_RUN],
  },
  ended: { ran: ['first', 'middle', 'last'], told: [/first ran/, /middle ran/, /last ran/] },
};

const NAMES = ['first', 'middle', 'last'];

/** Takes a batch to a point, and settles it. A late attempt then says yes to everything. */
async function settleAt({ middle, isSent = true, isHeld, after }, parse) {
  const ran = [];
  const [leaving, started, released] = [new AbortController(), gate(), gate()];
  const tool = (name) =>
    defineTool({
      name,
      description: 'A tool for a test.',
      ...(name === 'middle' && middle),
      async run() {
        ran.push(name);
        if (name === 'middle' && isHeld) await (started.open(), released);
        if (name === 'middle') await after?.();
        return `${name} ran`;
      },
    });
  const dispatcher = new Dispatcher({
    registry: ToolRegistry.of(...NAMES.map(tool)),
    onError() {},
  });
  const sent = { conversationId: 'chat-7', idempotencyKey: 'reply-1' };
  const repliedAt = Date.now();
  if (isSent) {
    const first = dispatcher.forTurn('m1').dispatch(parse(), { ...sent, signal: leaving.signal });
    if (isHeld) await started.then(() => leaving.abort());
    await first;
  }
  const settling = dispatcher.settle(parse(), { ...sent, repliedAt });
  setImmediate(released.open);
  const results = await settling;
  await dispatcher.with({ approve: () => true }).dispatch(parse(), sent);
  return { dispatcher, ran, results };
}

function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

describe.each(Object.entries(POINTS))('a batch that is settled when it is %s', (_name, point) => {
  const told = point.told.map((words) => expect.stringMatching(words));

  it.each(Object.keys(REQUESTS))(
    'gives %s a valid history that agrees with the effects',
    async (provider) => {
      const format = formats[provider];
      const turn = { calls: NAMES.map((name, n) => ({ id: `c${n}`, name, input: {} })) };
      const reply = replies[provider].whole(turn);
      const { dispatcher, ran, results } = await settleAt(point, () => format.parse(reply));
      const body = REQUESTS[provider](dispatcher.describe(format), reply, format.reply(results));
      expect(requestRules[provider](body, { turn, results: [] })).toEqual(told);
      expect(ran).toEqual(point.ran);
    },
  );

  const hermes = NAMES.map((name) => `<tool_call>{"name":"${name}","arguments":{}}</tool_call>`);
  const xml = NAMES.map((name) => `<invoke><tool_name>${name}</tool_name></invoke>`);

  it.each([
    ['XML', formats.xml, `<function_calls>${xml.join('')}</function_calls>`],
    ['Hermes', dialects.hermes, hermes.join('\n')],
  ])('answers each call of a reply in %s, which has no ids', async (_format, format, reply) => {
    const { ran, results } = await settleAt(point, () => format.parse(reply));
    const inOrder = point.told.map(({ source }) => `(${source})`).join('[^]*');
    expect(format.reply(results)).toMatch(new RegExp(inOrder));
    expect(ran).toEqual(point.ran);
  });

  it('answers the calls that a dialect read, under the ids of the stored turn', async () => {
    const format = withDialect(formats.openaiChat, dialects.hermes);
    const reply = replies.openaiChat.whole({ text: hermes.join('\n') });
    const { dispatcher, ran, results } = await settleAt(point, () => format.parse(reply));
    const messages = [format.assistantMessage(reply), ...format.reply(results), said];
    expect(requestRules.openaiChat({ tools: dispatcher.describe(format), messages })).toEqual(told);
    expect(ran).toEqual(point.ran);
  });
});
