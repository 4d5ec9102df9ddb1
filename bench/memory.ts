import assert from 'node:assert/strict';
import { Dispatcher, type JsonSchema, ToolInfo, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { ABOUT, serviceOf } from './declare';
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
      row.push(heapInUse());
    }
    rows.push(row);
  }
  printTable('Heap in use', [
    ['After calls', ...MARKS.map((n) => n.toLocaleString('en'))],
    ...rows,
  ]);
}

const FILTER_MARKS = [400, 4_000, 40_000];

/** Filters 30 levels deep, of which no two take the same path through the schema. */
export async function recursion(): Promise<void> {
  const self = { $ref: '#' };
  const plain = { type: 'object', properties: { and: self, or: self } };
  const zod = z.object({
    get and() {
      return zod.optional();
    },
    get or() {
      return zod.optional();
    },
  });
  const rows = [];
  for (const [name, schema] of Object.entries({ 'JSON Schema': plain, zod })) {
    const info = new ToolInfo('filter', ABOUT, schema as JsonSchema);
    const dispatcher = new Dispatcher({ registry: ToolRegistry.of().register(info, () => {}) });
    const row = [name];
    for (let n = 1; n <= FILTER_MARKS.at(-1)!; n++) {
      let filter = {};
      for (let bit = 29; bit >= 0; bit--) filter = { [(n >> bit) & 1 ? 'and' : 'or']: filter };
      const [result] = await dispatcher.dispatch([{ name: 'filter', arguments: filter }]);
      assert.equal(result?.status, 'ok');
      if (FILTER_MARKS.includes(n)) row.push(heapInUse());
    }
    rows.push(row);
  }
  const head = ['After recursive filters', ...FILTER_MARKS.map((n) => n.toLocaleString('en'))];
  printTable('Heap in use', [head, ...rows]);
}

function heapInUse(): string {
  gc!();
  return `${(process.memoryUsage().heapUsed / 2 ** 20).toFixed(1)} MB`;
}
