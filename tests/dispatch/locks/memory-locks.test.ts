import { Dispatcher, MemoryJournal, MemoryLocks, ToolInfo, ToolRegistry } from 'toolbind';
import { outcomes } from '../journal/shop';
import { locksContract, NEVER } from './contract';

/** Locks in memory are never lost, so a loss is staged around them. */
function losable() {
  const [locks, held] = [new MemoryLocks(), []];
  const acquire = async (key, signal) => {
    const lock = await locks.acquire(key, signal);
    const lost = new AbortController();
    held.push(lost);
    return { ...lock, lost: lost.signal };
  };
  return { connect: () => ({ acquire }), lose: () => held.forEach((lost) => lost.abort()) };
}

describe('MemoryLocks', () => {
  locksContract(losable);

  it('grant a key in the order of asking', async () => {
    const [locks, order] = [new MemoryLocks(), []];
    const use = async (name) => {
      const lock = await locks.acquire('a', NEVER);
      order.push(name);
      await lock.release();
    };
    await Promise.all([...'12345'].map(use));
    expect(order.join('')).toBe('12345');
  });
});

it('a call that loses one key while it waits for the next does not run, and its retry does', async () => {
  const [{ connect, lose }, run] = [losable(), jest.fn()];
  const info = new ToolInfo('move', 'Moves money between two accounts.', { type: 'object' });
  const registry = ToolRegistry.of().register(info, run, { lock: ['a', 'b'] });
  const dispatcher = new Dispatcher({
    registry,
    journal: new MemoryJournal(),
    locks: connect(),
    onError: () => {},
  });
  const send = () => dispatcher.dispatch([{ name: 'move' }], { idempotencyKey: 'k' });
  const second = await connect().acquire('tool:b', NEVER);
  const sent = send();
  await new Promise(setImmediate);
  lose();
  await second.release();
  expect((await sent)[0].text).toContain('did not run');
  expect(run).not.toHaveBeenCalled();
  expect(outcomes(await send())).toEqual(['ok']);
});
