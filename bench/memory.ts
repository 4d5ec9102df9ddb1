import assert from 'node:assert/strict';
import { Dispatcher, ToolRegistry } from 'toolbind';
import { serviceOf } from './declare';
import { printTable } from './measure';
import { flat } from './workloads';

const MARKS = [100_000, 500_000, 1_000_000];

export async function memory(): Promise<void> {
  const registry = ToolRegistry.of(serviceOf('search', flat.dto, flat.handler));
  const rows = [];
  for (const keyed of [false, true]) {
    const dispatcher = new Dispatcher({ registry });
    const row = [keyed ? 'A new `idempotencyKey` and `conversationId` each' : 'No options'];
    for (let n = 1; n <= MARKS.at(-1)!; n++) {
      const options = keyed ? { idempotencyKey: `key ${n}`, conversationId: `chat ${n}` } : {};
      const [result] = await dispatcher.dispatch(
        [{ name: 'search', arguments: flat.valid }],
        options,
      );
      assert.equal(result?.status, 'ok');
      if (!MARKS.includes(n)) continue;
      gc!();
      row.push(`${(process.memoryUsage().heapUsed / 2 ** 20).toFixed(1)} MB`);
    }
    rows.push(row);
  }
  printTable('Heap in use', [
    ['After calls', ...MARKS.map((n) => n.toLocaleString('en'))],
    ...rows,
  ]);
}
