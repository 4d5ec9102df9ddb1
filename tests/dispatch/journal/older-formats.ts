import { Dispatcher, ToolInfo, ToolRegistry } from 'toolbind';
import format1 from '../../fixtures/journal/format-1.json';
import format2 from '../../fixtures/journal/format-2.json';
import { describeWithReleases, useRelease } from '../../support/releases';
import { ABOUT } from '../../support/tools';
import { desk, SIZE } from '../pauses/desk';
import { outcomes, shop } from './shop';

/**
 * What a store that 0.1 or 0.2 could write to must do. `open` gives today's journal, `put` stores a
 * batch's fields as those did, and `olderJournals` makes theirs from their source.
 */
export function olderFormats({ open, put, olderJournals }) {
  it('resumes a batch of format 1', async () => {
    await put(format1.key, format1.fields);
    const { dispatch, ran } = shop({ journal: open() });
    const options = { ...format1.options, decisions: { refund: true } };
    expect(await dispatch(format1.calls, options)).toMatchObject([
      { status: 'ok', value: { noted: 1 } },
      { error: { code: 'denied' } },
      { text: 'refund done' },
    ]);
    expect(ran).toEqual(['refund']);
  });

  it('resumes a batch of format 2', async () => {
    await put(format2.key, format2.fields);
    const behaviour = { ask: () => SIZE, approval: true, preview: () => 20 };
    const { dispatcher, runs } = desk(behaviour, { journal: open() });
    const decisions = { edited: true, denied: true, held: true };
    const results = await dispatcher.dispatch(format2.calls, { ...format2.options, decisions });
    expect(results.map(({ text }) => text)).toEqual([
      'noted',
      'The user changed the arguments. The call ran with {"cents":5}\ndone',
      expect.stringContaining('Offer credit.'),
      'done',
    ]);
    expect(runs).toEqual([{ cents: 300, answer: 'S' }]);
  });

  it('refuses other calls under an older key, and leaves the batch to its own', async () => {
    await put(format1.key, format1.fields);
    const { dispatch, ran } = shop({ journal: open() });
    const other = dispatch(format1.calls.slice(0, 1), format1.options);
    await expect(other).rejects.toMatchObject({ code: 'key_reused' });
    expect(outcomes(await dispatch(format1.calls, format1.options))[2]).toBe('pending');
    expect(ran).toEqual([]);
  });

  describeWithReleases.each(Object.keys(olderJournals))('after version %s', (version) => {
    const release = useRelease(version);
    const calls = ['note', 'refund'].map((name) => ({ id: name, name }));
    const first = { idempotencyKey: 'k' };
    const resume = { ...first, decisions: { refund: true } };

    async function processes(does = () => 'done') {
      const ran = [];
      const start = (api, journal, options) => {
        const registry = api.ToolRegistry.of();
        for (const { name } of calls) {
          const run = () => (ran.push(name), does(name));
          registry.register(new api.ToolInfo(name, ABOUT), run, { approval: name === 'refund' });
        }
        return new api.Dispatcher({ registry, journal, onError: () => {}, ...options });
      };
      const journal = await olderJournals[version](release);
      const old = start(release.load(), journal, { timeoutMs: 2_000 });
      const current = start({ Dispatcher, ToolInfo, ToolRegistry }, open(), {
        principal: (user) => user ?? 'ann',
      });
      return { old, current, ran };
    }

    it('resumes what that paused, which then belongs to whoever did', async () => {
      const { old, current, ran } = await processes();
      await old.dispatch(calls, first);
      expect(outcomes(await current.dispatch(calls, resume))).toEqual(['ok', 'ok']);
      await expect(current.dispatch(calls, { ...resume, state: 'bob' })).rejects.toMatchObject({
        code: 'not_owner',
      });
      expect(ran).toEqual(['note', 'refund']);
    });

    it('replays what that finished', async () => {
      const { old, current, ran } = await processes();
      await old.dispatch(calls, first);
      const results = await old.dispatch(calls, resume);
      expect(await current.dispatch(calls, first)).toMatchObject(results);
      expect(ran).toEqual(['note', 'refund']);
    });

    it('does not repeat a write that that left unfinished', async () => {
      const { old, current, ran } = await processes(() => new Promise(() => {}));
      await old.dispatch(calls, first);
      expect((await current.dispatch(calls, first))[0].ran).toBe('unknown');
      const { calls: unknown } = await current.calls.list({ status: 'unknown' });
      expect([unknown.map(({ name }) => name), ran]).toEqual([['note'], ['note']]);
    });

    it.each(["{'a': True}", '{"a": 1,}'])('replays its answer to %s', async (text) => {
      const { old, current, ran } = await processes();
      const batch = [text, '{}'].map((args, at) => ({
        id: `${at}`,
        name: 'note',
        arguments: args,
      }));
      const results = await old.dispatch(batch, first);
      const runs = ran.length;
      expect(await current.dispatch(batch, first)).toMatchObject(results);
      expect(ran).toHaveLength(runs);
    });
  });
}
