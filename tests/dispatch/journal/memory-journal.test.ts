import { MemoryJournal } from 'toolbind';
import { journalContract } from './contract';
import { callsTo, outcomes, shop } from './shop';

describe('MemoryJournal', () => {
  journalContract(() => {
    const journal = new MemoryJournal({ maxBatches: 5 });
    const forget = () => Promise.all([...'12345'].map((key) => journal.create(key, 'a', 'b')));
    return { journal, forget };
  });

  it('forgets the batch that was used longest ago when its text is too long', async () => {
    const journal = new MemoryJournal({ maxChars: 250 });
    for (const key of 'ab') await journal.create(key, 'field', 'x'.repeat(100));
    await journal.read('a');
    await journal.create('c', 'field', 'x'.repeat(100));
    expect(await journal.read('b')).toBeUndefined();
    expect(await journal.read('a')).toBeDefined();
  });

  it('keeps the claim of a write whose result is too large to keep', async () => {
    jest.useFakeTimers();
    const journal = new MemoryJournal({ maxChars: 2_000 });
    const { dispatch, ran, errors } = shop({ journal, does: { note: () => 'x'.repeat(2_000) } });
    const attempt = () => dispatch(callsTo('note'), { idempotencyKey: 'k' });
    expect(outcomes(await attempt())).toEqual(['ok']);
    expect(errors[0].message).toContain('maxChars');
    const again = attempt();
    await jest.advanceTimersByTimeAsync(6_000);
    jest.useRealTimers();
    expect((await again)[0].text).toContain('outcome is unknown');
    expect(ran).toEqual(['note']);
  });
});
