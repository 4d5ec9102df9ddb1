import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SIGNATURE } from '../formats/scripted/replies';
import { describeWithRedis, useRedis } from '../support/redis-server';
import { root } from '../support/user-project';
import { requestRules } from './providers/request-rules';
import { scriptedServer } from './providers/scripted-server';

const SAMPLES = {
  openaiChat: ['openai-chat.js', 'OPENAI_API_KEY', 'OPENAI_BASE_URL'],
  openaiResponses: ['openai-responses.js', 'OPENAI_API_KEY', 'OPENAI_BASE_URL'],
  anthropic: ['anthropic.js', 'ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL'],
  gemini: ['gemini.js', 'GEMINI_API_KEY', 'GOOGLE_GEMINI_BASE_URL'],
  geminiInteractions: ['gemini-interactions.js', 'GEMINI_API_KEY', 'GOOGLE_GEMINI_BASE_URL'],
  bedrock: ['bedrock.js', 'AWS_BEARER_TOKEN_BEDROCK', 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME'],
};

/** Nothing of this process's environment is passed on, so no real key can be. */
function runSample(file, args, variables = {}) {
  const env = {
    ...variables,
    ANTHROPIC_OPEN_TELEMETRY: 'false',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const argv = [join(root, 'build/samples/providers', file), '--model', 'scripted', ...args];
  return new Promise((resolve) => {
    execFile(process.execPath, argv, { env }, (error, stdout, stderr) =>
      resolve({ stdout, failure: error && stderr }),
    );
  });
}

async function converse(provider, args, turns) {
  const [file, key, baseUrl] = SAMPLES[provider];
  const server = await scriptedServer(provider, turns);
  const outcome = await runSample(file, args, { [key]: 'dummy', [baseUrl]: server.url });
  server.close();
  return { ...outcome, requests: server.requests };
}

/** Ships an order in a process that is killed in mid-write, and then starts the sample again. */
async function crashAndGoOn(provider, args, next, variables = {}) {
  const [file, key, baseUrl] = SAMPLES[provider];
  const folder = mkdtempSync(join(tmpdir(), 'toolbind-chat-'));
  const [chat, SHIPMENTS] = [join(folder, 'chat'), join(folder, 'shipments')];
  const server = await scriptedServer(provider, [{ calls: [SHIP] }, ...next.turns]);
  const NODE_OPTIONS = `--require ${JSON.stringify(join(__dirname, 'providers/crash.cjs'))}`;
  const env = { ...variables, [key]: 'dummy', [baseUrl]: server.url, NODE_OPTIONS, SHIPMENTS };
  try {
    await runSample(file, [...args, '--chat', chat, '--id', 'm1'], { ...env, CRASH: '1' });
    if (next.losesHistory) rmSync(chat);
    const outcome = await runSample(file, [...args, '--chat', chat, '--id', next.id], env);
    const shipments = readFileSync(SHIPMENTS, 'utf8').trim().split('\n').length;
    return { ...outcome, shipments, told: server.requests.at(-1).results };
  } finally {
    server.close();
    rmSync(folder, { recursive: true });
  }
}

const address = { street: '1 Rue Neuve', city: 'Lyon', country: 'FR' };
const SHIP = { id: 'c3', name: 'shipOrder', input: { id: 'A-1042', address, speed: null } };
const CALLS = [
  { id: 'c1', name: 'checkStock', input: { sku: 'LAMP-7' } },
  { id: 'c2', name: 'findOrder', input: { id: 'A-9' } },
  SHIP,
];
const RESULTS = [
  '12',
  expect.stringMatching(/No order A-9\.$/),
  expect.stringMatching(/^Order A-1042 ships standard to Lyon, FR\.$/m),
];
const FAILURES = {
  openaiChat: 'error',
  openaiResponses: 'failed',
  anthropic: 'schema_enforcement_failed',
  gemini: 'MALFORMED_FUNCTION_CALL',
  geminiInteractions: 'failed',
  bedrock: 'malformed_tool_use',
};
const ANSWER = { text: 'It is on its way.' };
const DONE = { stdout: 'It is on its way.\n', failure: null };
const UNKNOWN = expect.stringContaining('outcome is unknown');

describe.each(Object.keys(SAMPLES))('the %s sample, against scripted replies', (provider) => {
  it('completes a conversation of whole replies', async () => {
    expect(
      await converse(provider, [], [{ text: 'One moment.', calls: CALLS }, ANSWER]),
    ).toMatchObject({
      ...DONE,
      requests: [{ streamed: false, results: [] }, { results: RESULTS }],
    });
  });

  it('completes a streamed, strict one, and ships nothing for a reply that was cut off', async () => {
    const turns = [
      { calls: [{ ...SHIP, id: 'c0' }], cut: true },
      { text: 'Again.', calls: CALLS },
      ANSWER,
    ];
    const cutOff = expect.stringContaining('cut off');
    const outcome = await converse(provider, ['--stream', '--strict'], turns);
    expect(outcome).toMatchObject({
      ...DONE,
      requests: [{ streamed: true }, { results: [cutOff] }, { results: [cutOff, ...RESULTS] }],
    });
    expect(JSON.stringify(outcome.requests[0].body)).toMatch(/"strict":true|"validated"/i);
  });

  it.each([[[]], [['--stream']]])(
    'tells the model of a failed reply and an unread call %j',
    async (args) => {
      const stop = FAILURES[provider];
      const unread = { text: '<tool_call>{"name": "checkStock", "arguments": {}}</tool_call>' };
      const { requests, ...outcome } = await converse(provider, args, [{ stop }, unread, ANSWER]);
      expect(outcome).toEqual(DONE);
      expect(JSON.stringify(requests[1].body)).toContain(`Your reply failed (${stop})`);
      expect(JSON.stringify(requests[2].body)).toContain('You wrote a tool call as text');
    },
  );

  it('goes on with the next message after it was killed in mid-write', async () => {
    const outcome = await crashAndGoOn(provider, ['--stream'], { id: 'm2', turns: [ANSWER] });
    expect(outcome).toEqual({ ...DONE, shipments: 1, told: [UNKNOWN] });
  });
});

describeWithRedis('a loop that is killed in mid-write, with its journal on Redis', () => {
  const redis = useRedis();

  it('ships once when the message is sent again and the model gives a new call id', async () => {
    const retry = { id: 'm1', turns: [{ calls: [{ ...SHIP, id: 'c4' }] }, ANSWER] };
    const variables = { REDIS_URL: redis.url };
    // Together, since each waits five seconds for the dead process.
    const outcomes = await Promise.all([
      crashAndGoOn('anthropic', ['--stream'], retry, variables),
      crashAndGoOn('openaiChat', ['--stream'], { ...retry, losesHistory: true }, variables),
      crashAndGoOn('openaiChat', [], retry, variables),
    ]);
    expect(outcomes).toEqual([
      { ...DONE, shipments: 1, told: [UNKNOWN, UNKNOWN] },
      { ...DONE, shipments: 1, told: [UNKNOWN] },
      { ...DONE, shipments: 1, told: [UNKNOWN, UNKNOWN] },
    ]);
  });
});

describe('the samples', () => {
  it("go on after Anthropic's pause, and answer a hosted program in its container", async () => {
    const caller = { type: 'code_execution_20260120', tool_id: 's1' };
    const program = { calls: [{ ...CALLS[0], caller }], container: { id: 'box' } };
    const turns = [{ stop: 'pause_turn' }, program, ANSWER];
    const { requests, ...outcome } = await converse('anthropic', ['--programs', '--stream'], turns);
    expect(outcome).toEqual(DONE);
    expect(requests[0].body.tools[1].allowed_callers).toEqual([caller.type]);
    expect(requests[1].body.messages.at(-1).role).toBe('assistant');
    expect(requests[2]).toMatchObject({ body: { container: 'box' }, results: ['12'] });
    expect(requests[2].body.messages.at(-2).content[1].caller).toEqual(caller);
  });

  it("wait for a queued response, and send a hosted program's caller back", async () => {
    const caller = { type: 'program', caller_id: 'p1' };
    const turns = [{ stop: 'queued', polled: { calls: [{ ...CALLS[0], caller }] } }, ANSWER];
    const { requests, ...outcome } = await converse('openaiResponses', ['--programs'], turns);
    expect(outcome).toEqual(DONE);
    expect(requests[0].body.tools[1].allowed_callers).toEqual(['programmatic']);
    expect(requests[1].body.input.at(-1)).toMatchObject({ output: '12', caller });
  });

  it('stream from a compatible server that gives every call index 0', async () => {
    const edit = (events) => JSON.parse(JSON.stringify(events).replace(/"index":\d/g, '"index":0'));
    expect(
      await converse('openaiChat', ['--stream'], [{ calls: CALLS, edit }, ANSWER]),
    ).toMatchObject({
      ...DONE,
      requests: [{}, { results: RESULTS }],
    });
  });

  it('call no model without a key or a base URL', async () => {
    const { failure } = await runSample('anthropic.js', []);
    expect(failure).toContain('Set ANTHROPIC_API_KEY or ANTHROPIC_BASE_URL');
  });
});

describe('the scripted server', () => {
  const toolSpec = { name: 't', inputSchema: { json: { type: 'object' } } };
  it.each([
    ['openaiChat', { messages: [{ tool_calls: [{ id: 'a', function: { arguments: '' } }] }] }],
    ['openaiResponses', { input: [{ type: 'function_call', call_id: 'a' }] }],
    ['anthropic', { messages: [{ content: [{ type: 'tool_use', id: 'a' }] }] }],
    [
      'gemini',
      { contents: [{ parts: [{ functionCall: { id: 'a' }, thoughtSignature: SIGNATURE }] }] },
    ],
    [
      'bedrock',
      {
        toolConfig: { tools: [{ toolSpec }] },
        messages: [{ content: [{ toolUse: { toolUseId: 'a' } }] }],
      },
    ],
  ])('refuses a %s request with an unanswered call', (provider, body) => {
    expect(() => requestRules[provider]({ tools: [], ...body })).toThrow(
      /un(answered|paired) calls/,
    );
  });
});
