import { Exclude } from 'class-transformer';
import fc from 'fast-check';
import { Dispatcher, ExecutionMode, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, settle } from '../support/tools';
import { callsTo, gate, outcomes, shop } from './journal/shop';

const key = { idempotencyKey: 'turn-1' };

function listening(options = {}) {
  const events = [];
  const lines = () => events.map(({ type, id }) => `${type} ${id}`);
  return { events, lines, ...shop({ ...options, onEvent: (event) => events.push(event) }) };
}

afterEach(() => jest.useRealTimers());

it('tells of a call, its start, its progress and its result', async () => {
  const note = (_args, { progress }) => (progress({ progress: 1, total: 2 }), 'noted');
  const { dispatch, events } = listening({ does: { note } });
  const [result] = await dispatch(callsTo('note'));
  const call = {
    id: 'note',
    name: 'note',
    principal: 'ann',
    at: expect.stringMatching(/^\d{4}-.*Z$/),
  };
  expect(events).toEqual([
    { ...call, type: 'call', arguments: { cents: 500 } },
    { ...call, type: 'start' },
    { ...call, type: 'progress', progress: 1, total: 2 },
    { ...call, type: 'result', result, ran: true },
  ]);
});

it('sends each result as soon as it is known, refused and pending ones too', async () => {
  const find = gate();
  const { dispatch, lines } = listening({ does: { find: find.body } });
  const results = dispatch(callsTo('find', 'missing', 'audit'), key);
  await settle();
  expect(lines().slice(3)).toEqual(['start find', 'result missing', 'result audit']);
  find.open();
  expect(outcomes(await results)).toEqual(['ok', 'unknown_tool', 'pending']);
});

it("marks an earlier attempt's result as replayed", async () => {
  const { dispatch, events } = listening();
  for (let n = 0; n < 2; n++) await dispatch(callsTo('note'), key);
  expect(events.slice(3)).toMatchObject([
    { type: 'call' },
    { type: 'result', ran: true, replayed: true },
  ]);
});

it('sends a result for each call even when dispatch throws', async () => {
  const { dispatch, lines } = listening();
  async function* broken() {
    yield* callsTo('note');
    throw new Error('socket closed');
  }
  await expect(dispatch(broken())).rejects.toThrow('socket closed');
  expect(lines()).toEqual(['call note', 'result note']);
});

it('holds plain data, without what @Exclude hides', async () => {
  class User {
    id = 2n ** 60n;
    @Exclude() password = 'secret';
  }
  const { dispatch, events } = listening({ does: { find: () => new User() } });
  const [result] = await dispatch(callsTo('find'));
  expect(JSON.stringify(events)).not.toContain('secret');
  expect([events.at(-1).result.value, result.value]).toEqual([
    { id: '1152921504606846976' },
    new User(),
  ]);
});

it.each([
  ['throws', () => JSON.parse('{')],
  ['rejects', () => Promise.reject(new Error('socket closed'))],
  ['never settles', () => new Promise(() => {})],
  [
    'changes what it gets',
    (event) => Object.assign(event.arguments ?? event.result ?? {}, { cents: 1, text: '' }),
  ],
])('a listener that %s changes nothing', async (_, onEvent) => {
  const { dispatch } = shop({ onEvent, does: { note: ({ cents }) => cents } });
  expect(await dispatch(callsTo('note'))).toMatchObject([{ status: 'ok', text: '500' }]);
});

const call = fc.record({
  name: fc.constantFrom('read', 'read', 'write', 'write', 'held', 'missing'),
  ms: fc.constantFrom(0, 1, 20, 80),
  fault: fc.constantFrom(
    ...['none', 'none', 'none', 'throw', 'invalid', 'unauthorized'],
    ...['slow middleware', 'refusing middleware', 'slow check'],
  ),
});
const batch = fc.record({
  calls: fc.array(call, { maxLength: 6 }),
  startAt: fc.nat(60),
  abortAt: fc.option(fc.nat(150), { freq: 2 }),
  streamed: fc.boolean(),
  withKey: fc.boolean(),
  stopOnError: fc.boolean(),
});

const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function play(batches) {
  const [entered, ended, reports] = [new Set(), new Set(), []];
  const handler = async ({ ms, fault }, { callId }) => {
    entered.add(callId);
    if (ms > 0) await wait(ms);
    ended.add(callId);
    if (fault === 'throw') throw new Error('broken');
  };
  const parameters = { type: 'object', properties: { ms: { type: 'integer' }, fault: {} } };
  const info = (name) => new ToolInfo(name, ABOUT, parameters);
  const dispatcher = new Dispatcher({
    registry: ToolRegistry.of()
      .register(info('read').withExecutionMode(ExecutionMode.Parallel), handler)
      .register(info('write'), handler)
      .register(info('held'), handler, { approval: true }),
    timeoutMs: 50,
    maxConcurrency: 2,
    async authorize({ arguments: { fault } }) {
      if (fault === 'slow check') await wait(60);
      return fault !== 'unauthorized';
    },
    async middleware({ arguments: { fault } }, _context, next) {
      if (fault === 'slow middleware') await wait(60);
      if (fault === 'refusing middleware') throw new Error('no');
      return next();
    },
    onEvent: (event) => reports.push({ ...event, hadEnded: ended.has(event.id) }),
    onError() {},
  });

  const playing = batches.map(
    async ({ calls, startAt, abortAt, streamed, withKey, stopOnError }, index) => {
      await wait(startAt);
      const sent = calls.map(({ name, ms, fault }, position) => ({
        id: `${index}.${position}`,
        name,
        arguments: { ms: fault === 'invalid' ? 'long' : ms, fault },
      }));
      async function* stream() {
        for (const next of sent) yield await wait(3).then(() => next);
      }
      const controller = new AbortController();
      if (abortAt !== null) setTimeout(() => controller.abort(), abortAt);
      const idempotencyKey = withKey ? `key ${index}` : undefined;
      const options = {
        conversationId: 'a',
        signal: controller.signal,
        idempotencyKey,
        stopOnError,
      };
      return (await dispatcher.dispatch(streamed ? stream() : sent, options)).map((result) => ({
        result,
        withKey,
      }));
    },
  );
  await jest.runAllTimersAsync();
  return { answers: (await Promise.all(playing)).flat(), reports, entered };
}

it('gives every call of random batches exactly one result event, whose `ran` is true to life', async () => {
  jest.useFakeTimers();
  const seen = new Set();
  const property = fc.asyncProperty(
    fc.array(batch, { minLength: 1, maxLength: 3 }),
    async (batches) => {
      const { answers, reports, entered } = await play(batches);
      expect(reports.filter(({ type }) => type === 'result')).toHaveLength(answers.length);
      for (const { result, withKey } of answers) {
        const own = reports.filter(({ id }) => id === result.id);
        const wasEntered = entered.has(result.id);
        expect(own.map(({ type }) => type)).toEqual(
          wasEntered ? ['call', 'start', 'result'] : ['call', 'result'],
        );
        const { ran, hadEnded, result: reported } = own.at(-1);
        expect(reported).toEqual(result);
        if (ran === true) expect(hadEnded).toBe(true);
        if (ran === false) expect(wasEntered).toBe(false);
        // An attempt that was aborted before it read the journal cannot speak for other attempts.
        if (ran === 'unknown' && !wasEntered)
          expect([withKey, result.text]).toEqual([true, expect.stringMatching('may have run')]);
        if (ran === 'unknown') expect(['timeout', 'aborted']).toContain(result.error.code);
        seen.add(`${result.error?.code ?? result.status} ${ran}`);
      }
    },
  );
  await fc.assert(property, { seed: 12, numRuns: 400 });
  expect([...seen].sort()).toEqual([
    ...[
      'aborted false',
      'aborted unknown',
      'denied false',
      'internal_error false',
      'internal_error true',
    ],
    ...[
      'invalid_arguments false',
      'ok true',
      'pending false',
      'timeout false',
      'timeout unknown',
      'unknown_tool false',
    ],
  ]);
});
