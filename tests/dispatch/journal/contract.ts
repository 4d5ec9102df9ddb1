import { setTimeout as sleep } from 'node:timers/promises';
import * as toolbind from 'toolbind';
import { ToolContent, ToolError, UnknownOutcomeError } from 'toolbind';
import { journalChecks } from 'toolbind/extend';
import format3 from '../../fixtures/journal/format-3.json';
import format3Turns from '../../fixtures/journal/format-3-turns.json';
import format3Tools from '../../fixtures/journal/format-3-tools.cjs';
import { callsTo, gate, outcomes, shop, through } from './shop';

const key = { idempotencyKey: 'turn-1' };
const approved = { ...key, decisions: { refund: true } };

/** What every journal must do. `open` gives an empty one, and a way to make it forget all. */
export function journalContract(open) {
  let journal, forget;
  beforeEach(async () => ({ journal, forget } = await open()));

  it.each(Object.keys(journalChecks))('%s', (name) =>
    expect(journalChecks[name](journal)).resolves.toBeUndefined(),
  );

  it('takes any text as a key, a conversation and a principal', async () => {
    for (const text of ['{"a":"\\n"}\n\0 é 😀 \ud83d', "'; --", 'x'.repeat(50_000)]) {
      const { dispatch, dispatcher, ran } = shop({ journal, principal: () => text });
      const options = { idempotencyKey: text, conversationId: text };
      await dispatch(callsTo('note'), options);
      await dispatch(callsTo('note'), options);
      const { calls } = await dispatcher.calls.list({ principal: text, conversationId: text });
      expect([calls, ran]).toMatchObject([[{ principal: text, conversationId: text }], ['note']]);
    }
  });

  it('asks the store twice for a write, and not at all for a read without a key', async () => {
    const asked = [];
    const link = (method, send) => (asked.push(method), send());
    const { dispatch } = shop({ journal: through(journal, link) });
    await dispatch(callsTo('find'), { conversationId: 'chat' });
    await dispatch(callsTo('note'), { ...key, conversationId: 'chat' });
    expect(asked.filter((method) => method !== 'renew')).toEqual(['add', 'replace']);
  });

  it('asks the store seven times for a write in a turn', async () => {
    const asked = [];
    const link = (method, send) => (asked.push(method), send());
    const { dispatcher } = shop({ journal: through(journal, link) });
    await dispatcher.forTurn('m1').dispatch(callsTo('note'), { conversationId: 'chat' });
    expect(asked.filter((method) => method !== 'renew')).toHaveLength(7);
  });

  it('spares a waiting repeat from reading a large result again and again', async () => {
    const [mail, polled, asked] = [gate(), gate(), []];
    const options = { limits: { maxResultChars: 1_000_000 } };
    const does = { note: () => 'x'.repeat(900_000), mail: mail.body };
    const first = shop({ ...options, journal, does }).dispatch(callsTo('note', 'mail'), key);
    await mail.entered;
    const link = (method, send) => (asked.push(method) === 6 && polled.open(), send());
    const waiting = shop({ ...options, journal: through(journal, link) });
    const repeat = waiting.dispatch(callsTo('note', 'mail'), key);
    await polled.body();
    expect(asked).toEqual(['add', 'read', 'get', 'get', 'get', 'get']);
    mail.open('sent');
    expect(await repeat).toEqual(await first);
  });

  it('lets a process that holds only a ref list, decide and resume', async () => {
    const calls = callsTo('find', 'refund', 'mail');
    await shop({ journal }).dispatch(calls, { ...key, conversationId: 'chat' });
    const { dispatcher, ran } = shop({ journal });
    const pending = (await dispatcher.calls.list({ status: 'pending', principal: 'ann' })).calls;
    expect(pending).toMatchObject([{ name: 'refund', approval: { arguments: { cents: 500 } } }]);
    await dispatcher.calls.decide(pending[0].ref, true, { by: 'boss' });
    expect(ran).toEqual([]);
    expect(outcomes(await dispatcher.resume(pending[0].ref))).toEqual(['ok', 'ok', 'ok']);
    expect(await dispatcher.calls.get(pending[0].ref)).toMatchObject({
      status: 'done',
      decision: { by: 'boss' },
    });
  });

  it('resumes in another dispatcher, which runs reads again and no write', async () => {
    const [first, second] = [shop({ journal }), shop({ journal })];
    const calls = callsTo('find', 'note', 'refund', 'mail');
    await first.dispatch(calls, key);
    const results = await second.dispatch(calls, approved);
    expect(await second.dispatch(calls, approved)).toEqual(results);
    expect(outcomes(results)).toEqual(['ok', 'ok', 'ok', 'ok']);
    expect(first.ran).toEqual(['find', 'note']);
    expect(second.ran).toEqual(['find', 'refund', 'mail', 'find']);
  });

  it('runs the writes once and in order under 50 concurrent resumes', async () => {
    const { dispatch, ran } = shop({ journal });
    const calls = callsTo('refund', 'mail');
    await dispatch(calls, key);
    const all = await Promise.all(Array.from({ length: 50 }, () => dispatch(calls, approved)));
    expect(ran).toEqual(['refund', 'mail']);
    expect(new Set(all.flat().map(({ text }) => text))).toEqual(
      new Set(['refund done', 'mail done']),
    );
  });

  it.each([true, false])('keeps a first decision of %p against a later one', async (first) => {
    const { dispatch, ran } = shop({ journal });
    await dispatch(callsTo('refund'), key);
    const decide = (refund) => dispatch(callsTo('refund'), { ...key, decisions: { refund } });
    const results = await decide(first);
    expect(await decide(!first)).toEqual(results);
    expect(ran).toEqual(first ? ['refund'] : []);
  });

  it.each([
    ['changed arguments', [{ id: 'refund', name: 'refund', arguments: { cents: 50_000 } }]],
    ['another tool', [{ id: 'refund', name: 'mail', arguments: { cents: 500 } }]],
    ['an added call', callsTo('refund', 'mail')],
  ])('refuses %s under an old approval', async (_, calls) => {
    const { dispatch, ran } = shop({ journal });
    await dispatch(callsTo('refund'), key);
    await expect(dispatch(calls, approved)).rejects.toThrow('was used for other calls');
    expect(ran).toEqual([]);
  });

  it('takes the same arguments as text or object, in any key order', async () => {
    const { dispatch } = shop({ journal });
    const call = (args) => [{ id: 'refund', name: 'refund', arguments: args }];
    await dispatch(call('{ "note": "x", "cents": 5 }'), key);
    expect(outcomes(await dispatch(call({ cents: 5, note: 'x' }), approved))).toEqual(['ok']);
  });

  it('scopes a key by its conversation', async () => {
    const { dispatch, ran } = shop({ journal });
    for (const conversationId of ['a', 'b', undefined, 'a']) {
      await dispatch(callsTo('note'), { ...key, conversationId });
    }
    expect(ran).toHaveLength(3);
  });

  it.each([{ refund: true }, {}])(
    'runs nothing when %j resumes a lost batch',
    async (decisions) => {
      const { dispatch, ran } = shop({ journal });
      const calls = callsTo('note', 'refund');
      await dispatch(calls, key);
      await dispatch(calls, approved);
      await forget();
      await expect(dispatch(calls, { ...key, decisions })).rejects.toThrow('no paused batch');
      expect(ran).toEqual(['note', 'refund']);
    },
  );

  it('starts no further write once the batch is lost mid-run', async () => {
    const { dispatch, ran } = shop({ journal, does: { note: () => forget() } });
    expect(outcomes(await dispatch(callsTo('note', 'mail'), key))).toEqual([
      'ok',
      'internal_error',
    ]);
    expect(ran).toEqual(['note']);
  });

  it('replays failures, and values in their JSON form', async () => {
    const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' };
    const does = {
      note: () => ({ at: new Date(0), serial: 2n ** 64n, half: '\ud83d' }),
      mail: () => Promise.reject(new ToolError('No address.')),
      refund: () => new ToolContent(image),
    };
    const { dispatch, ran } = shop({ journal, does, approval: false });
    const calls = callsTo('note', 'mail', 'refund');
    const [first, again] = [await dispatch(calls, key), await dispatch(calls, key)];
    expect(again).toMatchObject([
      { value: { at: '1970-01-01T00:00:00.000Z', serial: '18446744073709551616', half: '\ud83d' } },
      { error: { code: 'tool_error', message: 'No address.' } },
      { content: [image] },
    ]);
    expect(again.map(({ text }) => text)).toEqual(first.map(({ text }) => text));
    expect(ran).toHaveLength(3);
  });

  it('gives a repeat the true result of a write that was aborted', async () => {
    const [note, controller] = [gate(), new AbortController()];
    const { dispatch, ran } = shop({ journal, does: { note: note.body } });
    const calls = callsTo('note', 'mail');
    const first = dispatch(calls, { ...key, signal: controller.signal });
    await note.entered;
    controller.abort();
    expect(await first).toMatchObject([{ ran: 'unknown' }, { ran: false, retryable: true }]);
    const repeat = dispatch(calls, key);
    note.open('noted');
    expect(await repeat).toMatchObject([{ text: 'noted' }, { text: 'mail done' }]);
    expect(ran).toEqual(['note', 'mail']);
  });

  async function store({ entries }) {
    for (const entry of entries) {
      await journal.add([{ ...entry, revision: 1 }]);
      for (let revision = 2; revision <= entry.revision; revision++)
        await journal.replace({ ...entry, revision });
    }
  }

  it('knows from format 3 which writes a retry has made after settle', async () => {
    await store(format3Turns);
    const { dispatcher, ran } = format3Tools(journal, toolbind);
    for (const cents of [1, 2]) {
      const calls = [{ name: 'note', arguments: { cents } }];
      await dispatcher.forTurn('m3').dispatch(calls, { conversationId: 'chat-7' });
    }
    // The second message was refused the first of them, so only that is a new write now.
    expect(ran.map(({ cents }) => cents)).toEqual([1]);
  });

  it('goes on from the records of format 3', async () => {
    await store(format3);
    const { dispatcher, ran } = format3Tools(journal, toolbind);
    const [decided] = (await dispatcher.calls.list({ status: 'decided' })).calls;
    await dispatcher.resume(decided.ref);
    await dispatcher
      .forTurn('m1')
      .dispatch(callsTo('note', 'cancel'), { conversationId: 'chat-7' });
    const [step] = (await dispatcher.calls.list({ status: 'pending', tool: 'refund' })).calls;
    await dispatcher.calls.decide(step.ref, true);
    await dispatcher.resume(step.ref);
    const unlock = [{ id: 'unlock', name: 'unlock', arguments: { cents: 500, pin: '1234' } }];
    const options = { conversationId: 'chat-7', idempotencyKey: 'secret' };
    await dispatcher.dispatch(unlock, { ...options, decisions: { unlock: true } });

    expect(ran.map(({ name, cents }) => `${name} ${cents}`)).toEqual([
      'find 500',
      'refund 5',
      'refund 703',
      'unlock 500',
    ]);
    expect(ran[1].idempotencyKey).toBe('2543abed-3874-8709-8ca4-77e07439ebff');
  });

  it('refuses a record of a later format', async () => {
    const { dispatch, ran } = shop({ journal });
    const [{ ref }] = await dispatch(callsTo('refund'), key);
    const { revision } = await journal.get(ref);
    await journal.replace({ ref, revision: revision + 1, body: '{"version":4}', keep: 'always' });
    await expect(dispatch(callsTo('refund'), approved)).rejects.toThrow('version 4');
    expect(ran).toEqual([]);
  });
}

/** Resumes the paused batch that a store's own fixture holds. Gives the tools that ran. */
export async function resumeFixture(journal) {
  const { dispatcher, ran } = format3Tools(journal, toolbind);
  const [{ ref }] = (await dispatcher.calls.list({ status: 'pending', principal: 'ann' })).calls;
  await dispatcher.calls.decide(ref, true);
  expect(outcomes(await dispatcher.resume(ref))).toEqual(['ok', 'ok']);
  return ran.map(({ name }) => name);
}

/** What a journal with a `retentionMs` must do besides. `open` takes that option. */
export function retentionContract(open) {
  it('drops a batch when its last call has been over for the retention, and no open one', async () => {
    const does = { mail: () => Promise.reject(new UnknownOutcomeError('No answer.')) };
    const { dispatch, dispatcher, ran } = shop({ journal: open({ retentionMs: 1 }), does });
    const batches = { ended: ['note'], paused: ['note', 'refund'], lost: ['mail'] };
    const send = (name) => dispatch(callsTo(...batches[name]), { idempotencyKey: name });
    for (const name in batches) await send(name);
    // A history that a client has made up must not fill the journal for good.
    await dispatcher.settle(callsTo('mail'), { idempotencyKey: 'never sent' });
    await sleep(20);
    const { calls } = await dispatcher.calls.list();
    expect(calls.map(({ status }) => status)).toEqual(['done', 'pending', 'unknown']);
    ran.length = 0;
    for (const name in batches) await send(name);
    expect(ran).toEqual(['note']);
  });

  it('refuses a wrong retention, or a misspelt option', () => {
    expect(() => open({ retentionMs: 0 })).toThrow('retentionMs');
    expect(() => open({ retention: 1 })).toThrow('no option "retention"');
  });
}
