import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ToolContent, ToolError } from 'toolbind';
import { callsTo, gate, outcomes, shop } from './shop';

const key = { idempotencyKey: 'turn-1' };
const approved = { ...key, decisions: { refund: true } };

/** What every journal must do. `open` gives an empty one, and a way to make it forget all. */
export function journalContract(open) {
  let journal, forget;
  beforeEach(async () => ({ journal, forget } = await open()));

  it('creates a batch once, and keeps any text as it is', async () => {
    const text = '{"a":"\\n"}\n\0 é 😀';
    expect(await journal.read(text)).toBeUndefined();
    await journal.create(text, 'first', text);
    await journal.create(text, 'second', 'ignored');
    await journal.write(text, 'third', 'old');
    await journal.write(text, 'third', '');
    expect(await journal.read(text)).toEqual({ first: text, third: '' });
  });

  it('takes a key of any length', async () => {
    const long = randomBytes(20_000).toString('hex');
    await journal.create(long, 'first', '1');
    expect([await journal.read(long), await journal.read(`${long}.`)]).toEqual([
      { first: '1' },
      undefined,
    ]);
  });

  it('reads just the fields that are asked for, in that order', async () => {
    expect(await journal.readFields('k', ['a'])).toEqual([undefined]);
    await journal.create('k', 'a', 'é\0');
    await journal.write('k', 'b\0', '');
    const fields = ['b\0', 'constructor', 'a', 'a'];
    expect(await journal.readFields('k', fields)).toEqual(['', undefined, 'é\0', 'é\0']);
    expect(await journal.readFields('k', [])).toEqual([]);
    await forget();
    expect(await journal.readFields('k', ['a'])).toEqual([undefined]);
  });

  it('spares a waiting repeat from reading a large result again and again', async () => {
    const [mail, polled] = [gate(), gate()];
    const does = { note: () => 'x'.repeat(900_000), mail: mail.body };
    const send = () =>
      shop({ journal, does, limits: { maxResultChars: 1_000_000 } }).dispatch(
        callsTo('note', 'mail'),
        key,
      );
    const first = send();
    await mail.entered;
    const [read, readFields] = [jest.spyOn(journal, 'read'), journal.readFields.bind(journal)];
    const polls = [];
    journal.readFields = async (...args) => {
      const values = await readFields(...args);
      if (polls.push(values) === 5) polled.open();
      return values;
    };
    const repeat = send();
    await polled.body();
    expect(read).toHaveBeenCalledTimes(1);
    expect(JSON.stringify(polls).length).toBeLessThan(1_000);
    mail.open('sent');
    expect(await repeat).toEqual(await first);
  });

  it('grants one of many claims, and tells all of them the winner', async () => {
    await journal.create('k', 'first', '1');
    const claims = Array.from({ length: 50 }, (_, n) => journal.claim('k', 'constructor', `${n}`));
    const winners = new Set(await Promise.all(claims));
    expect([...winners]).toEqual([(await journal.read('k')).constructor]);
  });

  it('never brings a batch back by a claim or a write', async () => {
    await expect(journal.claim('k', 'field', '1')).rejects.toThrow('forgotten');
    await expect(journal.write('k', 'field', '1')).rejects.toThrow('forgotten');
    expect(await journal.read('k')).toBeUndefined();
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

  it('lets no repeat pass an abandoned write until that has really ended', async () => {
    const [note, controller] = [gate(), new AbortController()];
    const { dispatch, ran } = shop({ journal, does: { note: note.body } });
    const calls = callsTo('note', 'mail');
    const first = dispatch(calls, { ...key, signal: controller.signal });
    await note.entered;
    controller.abort();
    const [abandoned] = await first;
    expect(abandoned.text).toContain('outcome is unknown');
    expect(outcomes(await dispatch(calls, key))).toEqual(['aborted', 'aborted']);
    note.open();
    await new Promise(setImmediate);
    expect(await dispatch(calls, key)).toMatchObject([abandoned, { status: 'ok' }]);
    expect(ran).toEqual(['note', 'mail']);
  });

  it('resumes a batch that was stored in format 1', async () => {
    const file = join(__dirname, '../../fixtures/journal/format-1.json');
    const { calls, options, key, fields } = JSON.parse(readFileSync(file, 'utf8'));
    await journal.create(key, 'batch', fields.batch);
    for (const [field, value] of Object.entries(fields)) await journal.write(key, field, value);
    const { dispatch, ran } = shop({ journal });
    expect(await dispatch(calls, { ...options, decisions: { refund: true } })).toMatchObject([
      { status: 'ok', value: { noted: 1 } },
      { error: { code: 'denied' } },
      { text: 'refund done' },
    ]);
    expect(ran).toEqual(['refund']);
  });

  it('refuses a batch of a later format', async () => {
    await journal.create('[null,"turn-1"]', 'batch', '{"version":3,"fingerprint":""}');
    await expect(shop({ journal }).dispatch(callsTo('note'), key)).rejects.toThrow('version 3');
  });
}
