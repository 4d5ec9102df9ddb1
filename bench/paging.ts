// The calls are scripted: no model chose them.
import assert from 'node:assert/strict';
import { getEncoding } from 'js-tiktoken';
import { defineTool, Dispatcher, formats, ToolRegistry } from 'toolbind';
import { withPaging } from 'toolbind/paging';
import { cpuTime, interleaved, printTable } from './measure';

const NAMES = ['Ada Okafor', 'Jonas Weber', 'Mei Tanaka', 'Luis Ortega', 'Priya Nair'];
const PRODUCTS = ['Stoneware mug', 'Assam tea, 250 g', 'Desk lamp', 'Linen napkins, set of 4'];
const STATUSES = ['paid', 'shipped', 'delivered', 'delivered', 'refunded', 'late', 'open'];

/** Made-up orders, with ids, addresses and times that tokenize as real ones do. */
const ordersOf = (count: number) =>
  Array.from({ length: count }, (_, n) => {
    const hex = (salt: number) => (Math.imul(n + 1, 2654435761 + salt * 2) >>> 0).toString(16);
    const name = NAMES[n % NAMES.length]!;
    const lines = Array.from({ length: 1 + (n % 3) }, (_, line) => ({
      sku: `SKU-${hex(line).slice(0, 6).toUpperCase()}`,
      title: PRODUCTS[(n + line) % PRODUCTS.length],
      quantity: 1 + ((n + line) % 4),
      unitCents: 450 + ((n * 37 + line * 113) % 9000),
    }));
    return {
      id: `ORD-${100_000 + n}`,
      status: STATUSES[n % STATUSES.length],
      createdAt: new Date(Date.UTC(2026, 0, 1) + n * 3_917_000),
      customer: {
        id: `cus_${hex(5)}${hex(6)}`,
        name,
        email: `${name.split(' ')[0]}${n}@example.com`,
      },
      shipTo: {
        street: `${1 + (n % 180)} Harbour Road`,
        city: 'Cork',
        postcode: `T12 ${hex(7).slice(0, 4)}`,
      },
      lines,
      totalCents: lines.reduce((sum, line) => sum + line.quantity * line.unitCents, 0),
      paymentId: `pi_${hex(8)}${hex(9)}${hex(10)}`,
    };
  });

function shopOf(count: number) {
  const page = { orders: ordersOf(count), total: count };
  const list = defineTool({
    name: 'listOrders',
    description: 'Lists all orders.',
    parallel: true,
    run: () => page,
  });
  const plain = new Dispatcher({ registry: ToolRegistry.of(list) });
  const paged = withPaging(plain, { maxChars: 10_000_000 });
  const call = async (name: string, args?: object) => {
    const [result] = await paged.dispatch([{ name, arguments: args }]);
    assert.equal(result?.status, 'ok');
    return result.text;
  };
  const open = async () => (JSON.parse(await call('listOrders')) as { handle: string }).handle;
  return { page, plain, paged, call, open };
}

async function tokens(): Promise<void> {
  const encoding = getEncoding('o200k_base');
  const count = (value: unknown) =>
    encoding.encode(typeof value === 'string' ? value : JSON.stringify(value)).length;
  const { page, plain, paged, call } = shopOf(1000);
  const first = await call('listOrders');
  const { handle } = JSON.parse(first) as { handle: string };
  const request = { handle, where: { id: 'ORD-100873' }, fields: ['status'] };
  const found = await call('read_result', request);
  assert.equal(found, `{"items":[{"status":"${page.orders[873]!.status}"}],"total":1}`);

  const whole = count(page);
  const definition =
    count(paged.describe(formats.anthropic)) - count(plain.describe(formats.anthropic));
  const search = definition + count(first) + count(request) + count(found);
  const row = (label: string, used: number) => [
    label,
    `${used}`,
    `${(100 - (100 * used) / whole).toFixed(1)}%`,
  ];
  printTable('Paging: tokens for 1,000 orders, with scripted calls', [
    ['', 'Tokens', 'Fewer'],
    ['The whole list', `${whole}`, ''],
    row('The first answer', count(first)),
    row("Finding one order's status", search),
  ]);
}

async function growth(): Promise<void> {
  type Shop = ReturnType<typeof shopOf>;
  const tasks: Record<string, (shop: Shop, handle: string) => Promise<unknown>> = {
    'The first answer': ({ open }) => open(),
    'The last page': ({ call, page }, handle) =>
      call('read_result', { handle, offset: page.total - 20 }),
    'One search': ({ call }, handle) =>
      call('read_result', { handle, where: { id: 'ORD-100873' } }),
    async 'Every page'({ call }, handle) {
      for (let offset: number | undefined = 0; offset !== undefined;) {
        offset = (JSON.parse(await call('read_result', { handle, offset })) as { next?: number })
          .next;
      }
    },
  };
  const rows = [];
  for (const [label, task] of Object.entries(tasks)) {
    const timers = [1000, 10_000].map((count) => {
      const shop = shopOf(count);
      const opened = shop.open();
      return async () => {
        const handle = await opened;
        return cpuTime(() => task(shop, handle));
      };
    });
    const [few = NaN, many = NaN] = await interleaved(7, timers);
    rows.push([
      label,
      `${few.toFixed(1)} ms`,
      `${many.toFixed(1)} ms`,
      `${(many / few).toFixed(1)}x`,
    ]);
  }
  printTable('Paging: CPU time', [['', '1,000 orders', '10,000 orders', 'Ratio'], ...rows]);
}

export async function paging(): Promise<void> {
  await tokens();
  await growth();
}
