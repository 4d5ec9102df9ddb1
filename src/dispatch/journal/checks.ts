import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Journal, JournalEntry, JournalQuery } from './journal';

const HOUR_MS = 3_600_000;

/** A batch and a conversation that no other check has, so the store need not be empty. */
function fresh(journal: Journal) {
  const id = randomUUID().replaceAll('-', '');
  const entry = (path: string, more: Partial<JournalEntry> = {}): JournalEntry => ({
    ref: path ? `${id}.${path}` : id,
    revision: 1,
    body: '{}',
    status: 'waiting',
    tool: 'check',
    conversationId: id,
    keep: 'retention',
    ...more,
  });
  const pathOf = ({ ref }: { ref: string }) => ref.slice(id.length + 1);
  const list = async (query: Partial<JournalQuery> = {}) =>
    (await journal.list({ conversationId: id, limit: 100, ...query })).map(pathOf);
  const read = async () => (await journal.read(id)).map(pathOf).sort();
  return { id, entry, list, read };
}

/**
 * What every journal must do, by name. Each check rejects if the store does not. They leave a few
 * entries behind that are no records, so give them a store of their own.
 *
 * @example for (const [name, check] of Object.entries(journalChecks)) it(name, () => check(journal));
 */
export const journalChecks: Readonly<Record<string, (journal: Journal) => Promise<void>>> = {
  async 'gives back what was added, with any JSON as it was'(journal) {
    const { id, entry } = fresh(journal);
    const body = JSON.stringify({ z: '\0 é 😀 \ud83d', a: 'x'.repeat(100_000) });
    assert.equal(await journal.get(id), undefined);
    assert.deepEqual(await journal.read(id), []);
    const added = await journal.add([entry('', { body })]);
    const stored = await journal.get(id);
    assert.deepEqual(
      [stored?.body, stored?.revision, stored?.sequence],
      [body, 1, added?.sequence],
    );
    assert.deepEqual([stored?.dueAt, stored?.isDue], [undefined, false]);
    assert.ok(Math.abs(stored!.createdAt - Date.now()) < HOUR_MS, 'createdAt is in milliseconds');
    assert.deepEqual(await journal.read(id), [stored]);
  },

  async 'reads a whole batch, and nothing of another'(journal) {
    const { id, entry, read } = fresh(journal);
    await journal.add([entry(''), entry('1'), entry('1.a-b')]);
    await journal.add([entry('1~note', { status: undefined })]);
    await journal.add([entry('', { ref: `${id}-other` })]);
    assert.deepEqual(await read(), ['', '1', '1.a-b', '1~note']);
  },

  async 'grants one of many adds, with all of its entries and none of the others'(journal) {
    const { entry, read } = fresh(journal);
    const adds = Array.from({ length: 20 }, (_, n) => journal.add([entry(''), entry(`${n}`)]));
    const winners = (await Promise.all(adds)).flatMap((added, n) => (added ? [`${n}`] : []));
    assert.equal(winners.length, 1);
    assert.deepEqual(await read(), ['', ...winners]);
  },

  async 'grants one of many changes, and only to the next revision'(journal) {
    const { id, entry } = fresh(journal);
    assert.equal(await journal.replace(entry('', { revision: 2 })), false);
    await journal.add([entry('')]);
    const before = await journal.get(id);
    const changes = Array.from({ length: 20 }, (_, n) =>
      journal.replace(entry('', { revision: 2, body: `${n}` })),
    );
    const winners = (await Promise.all(changes)).flatMap((won, n) => (won ? [`${n}`] : []));
    assert.equal(await journal.replace(entry('', { revision: 4 })), false);
    const { body, revision, sequence, createdAt } = (await journal.get(id))!;
    assert.deepEqual([[body], revision], [winners, 2]);
    assert.deepEqual([sequence, createdAt], [before!.sequence, before!.createdAt]);
  },

  async 'lists calls in order, by any of their columns, in pages'(journal) {
    const { id, entry, list } = fresh(journal);
    await journal.add([entry('a'), entry('b', { principal: id }), entry('c', { tool: id })]);
    await journal.add([entry('d', { status: undefined })]);
    await journal.add([entry('e', { status: 'pending', principal: id })]);
    await journal.replace(entry('a', { revision: 2, status: 'pending' }));
    await journal.replace(entry('c', { revision: 2, status: 'done', tool: id }));
    assert.deepEqual(await list(), ['a', 'b', 'c', 'e']);
    assert.deepEqual(await list({ status: 'pending' }), ['a', 'e']);
    assert.deepEqual(await list({ status: 'waiting' }), ['b']);
    assert.deepEqual(await list({ principal: id, conversationId: undefined }), ['b', 'e']);
    assert.deepEqual(await list({ tool: id, conversationId: undefined }), ['c']);
    const [, second] = await journal.list({ conversationId: id, limit: 2 });
    assert.deepEqual(await list({ after: second!.sequence, limit: 1 }), ['c']);
    await journal.replace(entry('b', { revision: 2, status: undefined, principal: id }));
    assert.deepEqual(await list(), ['a', 'c', 'e']);
  },

  async 'says whether other calls of the conversation wait'(journal) {
    const { entry } = fresh(journal);
    const othersWait = async (path: string) =>
      (await journal.add([entry(path, { status: 'running' })]))!.othersWait;
    assert.equal((await journal.add([entry('a'), entry('b')]))!.othersWait, false);
    assert.equal(await othersWait('c'), true);
    for (const path of 'ab') await journal.replace(entry(path, { revision: 2, status: 'done' }));
    assert.equal(await othersWait('d'), false);
  },

  async 'says what is due by its own clock, and renews only what is at work'(journal) {
    const { id, entry, list } = fresh(journal);
    const soon = (status: JournalEntry['status']) => entry(status!, { status, dueInMs: 1 });
    await journal.add([
      entry('later', { dueInMs: HOUR_MS }),
      soon('pending'),
      soon('running'),
      soon('unknown'),
    ]);
    await sleep(20);
    assert.deepEqual((await list({ isDue: true })).sort(), ['pending', 'running']);
    assert.equal((await journal.get(`${id}.unknown`))!.isDue, true);

    await journal.renew(
      ['pending', 'running', 'unknown', 'missing'].map((path) => `${id}.${path}`),
      HOUR_MS,
    );
    assert.deepEqual(await list({ isDue: true }), ['pending']);
    const { isDue, revision, dueAt, createdAt } = (await journal.get(`${id}.unknown`))!;
    assert.deepEqual([isDue, revision, dueAt! - createdAt >= HOUR_MS], [false, 1, true]);
  },
};
