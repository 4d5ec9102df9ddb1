import { Dispatcher, MemoryJournal, ToolInfo, ToolRegistry } from 'toolbind';
import fixture from '../../fixtures/journal/format-2.json';
import { describeWithFirstRelease, useFirstRelease } from '../../support/first-release';
import { ABOUT } from '../../support/tools';
import { desk, SIZE } from '../pauses/desk';
import { outcomes } from './shop';

it('resumes a batch that was stored in format 2', async () => {
  const journal = new MemoryJournal();
  await journal.create(fixture.key, 'batch', fixture.fields.batch);
  for (const [field, value] of Object.entries(fixture.fields))
    await journal.write(fixture.key, field, value);
  const { dispatcher, runs } = desk(
    { ask: () => SIZE, approval: true, preview: () => 20 },
    { journal },
  );
  const decisions = { edited: true, denied: true, held: true };
  expect(await dispatcher.dispatch(fixture.calls, { ...fixture.options, decisions })).toMatchObject(
    [
      { text: 'noted' },
      { text: 'The user changed the arguments. The call ran with {"cents":5}\ndone' },
      { text: expect.stringContaining('Offer credit.') },
      { text: 'done' },
    ],
  );
  expect(runs).toEqual([{ cents: 300, answer: 'S' }]);
});

it('refuses a batch of a later format', async () => {
  const journal = new MemoryJournal();
  await journal.create('[null,"k"]', 'batch', '{"version":3,"fingerprint":"0"}');
  await expect(desk({}, { journal }).act()).rejects.toThrow('version 3');
});

describeWithFirstRelease('beside a process of version 0.1.0', () => {
  const release = useFirstRelease();
  const calls = ['note', 'refund'].map((name) => ({ id: name, name }));
  const first = { idempotencyKey: 'k' };
  const resume = { ...first, decisions: { refund: true } };

  function processes() {
    const [journal, ran] = [new MemoryJournal(), []];
    const [old, current] = [release.load(), { Dispatcher, ToolInfo, ToolRegistry }].map((api) => {
      const registry = api.ToolRegistry.of();
      for (const { name } of calls) {
        registry.register(new api.ToolInfo(name, ABOUT), () => ran.push(name), {
          approval: name === 'refund',
        });
      }
      return new api.Dispatcher({ registry, journal });
    });
    return { old, current, ran };
  }

  it('resumes what that paused, after which that refuses the batch', async () => {
    const { old, current, ran } = processes();
    await old.dispatch(calls, first);
    expect(outcomes(await current.dispatch(calls, resume))).toEqual(['ok', 'ok']);
    await expect(old.dispatch(calls, resume)).rejects.toThrow('version 2');
    expect(ran).toEqual(['note', 'refund']);
  });

  it('replays what that finished', async () => {
    const { old, current, ran } = processes();
    await old.dispatch(calls, first);
    const results = await old.dispatch(calls, resume);
    expect([await current.dispatch(calls, first), ran]).toEqual([results, ['note', 'refund']]);
  });

  it.each(["{'a': True}", '{"a": 1,}'])(
    'replays its refusal of %s, which is now read',
    async (text) => {
      const { old, current, ran } = processes();
      const batch = [text, '{}'].map((args, id) => ({
        id: `${id}`,
        name: 'note',
        arguments: args,
      }));
      const results = await old.dispatch(batch, first);
      expect(outcomes(results)).toEqual(['malformed_call', 'ok']);
      expect([await current.dispatch(batch, first), ran]).toEqual([results, ['note']]);
    },
  );

  it('writes records that the other refuses rather than runs', async () => {
    const { old, current, ran } = processes();
    await current.dispatch(calls, first);
    await expect(old.dispatch(calls, resume)).rejects.toThrow('Upgrade toolbind');
    expect(ran).toEqual(['note']);
  });
});
