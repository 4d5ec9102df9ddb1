import assert from 'node:assert/strict';
import { Dispatcher, type JsonSchema, ToolInfo, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { ABOUT, serviceOf } from './declare';
import { printTable } from './measure';
import { flat } from './workloads';

const MARKS = [100_000, 500_000, 1_000_000];

export async function memory(): Promise<void> {
  const registry = ToolRegistry.of(serviceOf('search', flat.dto, flat.handler));
  const dispatcher = new Dispatcher({ registry, onError() {} });
  const call = async (options = {}) =>
    (await dispatcher.dispatch([{ name: 'search', arguments: flat.valid }], options))[0]!;

  const rows = [];
  for (let n = 1; n <= MARKS.at(-1)!; n++) {
    assert.equal((await call()).status, 'ok');
    if (MARKS.includes(n)) rows.push([`${n.toLocaleString('en')} calls`, heapInUse()]);
  }
  let kept = 0;
  while ((await call({ idempotencyKey: `key ${kept}`, conversationId: `chat ${kept}` })).ran)
    kept++;
  rows.push([`${kept.toLocaleString('en')} keyed writes, which fill the journal`, heapInUse()]);
  assert.equal((await call({ idempotencyKey: 'key 0', conversationId: 'chat 0' })).ran, true);
  printTable('Heap in use', [['After', ''], ...rows]);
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
