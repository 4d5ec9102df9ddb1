import { PostgresJournal } from 'toolbind/postgres';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';

const entry = (ref, changes) => ({
  ref,
  revision: 1,
  body: '{}',
  status: 'running',
  keep: 'always',
  ...changes,
});

describeWithPostgres('what a PostgresJournal is asked at one time', () => {
  const postgres = usePostgres();
  let journal;
  beforeAll(() => (journal = new PostgresJournal(postgres.pool)).createTables());

  /** The answers, and how many statements they took. */
  async function together(asked) {
    const query = jest.spyOn(postgres.pool, 'query');
    const answers = await Promise.all(asked);
    const statements = query.mock.calls.length;
    query.mockRestore();
    return [answers, statements];
  }

  it('goes in one statement, and each gets its own answer', async () => {
    await journal.add([entry('taken', { status: 'waiting', conversationId: 'busy' })]);
    const added = await together([
      journal.add([entry('b', { conversationId: 'busy' }), entry('b.1')]),
      journal.add([entry('taken'), entry('taken.1')]),
      journal.add([entry('a', { conversationId: 'idle' })]),
    ]);
    expect(added).toMatchObject([[{ othersWait: true }, undefined, { othersWait: false }], 1]);
    expect([await journal.get('b.1'), await journal.get('taken.1')]).toMatchObject([
      { ref: 'b.1' },
      undefined,
    ]);

    const replaced = await together([
      journal.replace(entry('b', { revision: 3, body: '"b"' })),
      journal.replace(entry('a', { revision: 2, body: '"a"' })),
    ]);
    expect(replaced).toEqual([[false, true], 1]);
    expect([(await journal.get('a')).body, (await journal.get('b')).body]).toEqual(['"a"', '{}']);
  });

  it('keeps a very long entry apart', async () => {
    const long = entry('long', { body: JSON.stringify('x'.repeat(2_000_000)) });
    const [, statements] = await together(
      [entry('c'), long, entry('d')].map((one) => journal.add([one])),
    );
    expect(statements).toBe(3);
  });
});
