import assert from 'node:assert/strict';
import { getEncoding } from 'js-tiktoken';
import { run } from 'run';
import { defineTool, Dispatcher, formats, ToolRegistry } from 'toolbind';
import { withCode } from 'toolbind/code';
import { z } from 'zod';
import { elapsed, interleaved, printTable } from './measure';

const CALLS = 200;
const LATE_ORDERS = 19;

const order = z.object({ id: z.string(), customer: z.string(), cents: z.number().int() });
const orders = Array.from({ length: LATE_ORDERS }, (_, n) => ({
  id: `A-${1000 + n}`,
  customer: `customer${n}@example.com`,
  cents: 1500 + 37 * n,
}));
const refund = ({ id }: { id: string }) => ({ id, status: 'refunded' });

const dispatcher = new Dispatcher({
  registry: ToolRegistry.of(
    defineTool({
      name: 'findOrders',
      description: 'Finds the orders that are late, or those that are not.',
      input: z.object({ late: z.boolean() }),
      output: z.array(order),
      parallel: true,
      run: () => orders,
    }),
    defineTool({
      name: 'refund',
      description: 'Refunds an order in full.',
      input: z.object({ id: z.string() }),
      output: z.object({ id: z.string(), status: z.string() }),
      run: refund,
    }),
  ),
});
const coding = withCode(dispatcher);

/** No two scripts are the same, as with a model, so no cache of sources helps either side. */
let serial = 0;
const scriptOf = (calls: number) =>
  `for (let n = 0; n < ${calls}; n++) await tools.refund({ id: 'A-${serial++}' }); return 1;`;

async function bare(calls: number) {
  const limits = { maxBridgeRequests: CALLS };
  const result = await run({
    source: scriptOf(calls),
    hostFunctions: { tools: { refund } },
    limits,
  });
  assert.equal(result.status, 'completed');
}

async function ours(calls: number, idempotencyKey?: string) {
  const call = { name: 'run_code', arguments: { code: scriptOf(calls) } };
  assert.equal((await coding.dispatch([call], { idempotencyKey }))[0]?.text, '1');
}

async function cost(): Promise<void> {
  const contestants = [
    bare,
    (calls: number) => ours(calls),
    (calls: number) => ours(calls, `${serial}`),
  ];
  const measurements = contestants.flatMap((contestant) =>
    [0, CALLS].map((calls) => () => elapsed(() => contestant(calls))),
  );
  await interleaved(5, measurements);
  const times = await interleaved(21, measurements);
  const rows = contestants.map((_, row) => {
    const [empty = NaN, full = NaN] = times.slice(2 * row);
    return [empty, (full - empty) / CALLS];
  });
  const cell = (ms: number, column: number) =>
    `${ms.toFixed(2)} ms (${(ms / rows[0]![column]!).toFixed(1)}x)`;
  printTable('Scripts', [
    ['', 'A warm run', 'Each call in it'],
    ...['The bare sandbox', '`run_code`', '`run_code` under an `idempotencyKey`'].map(
      (name, row) => [name, ...rows[row]!.map(cell)],
    ),
  ]);
}

/** Plays scripted replies, each a list of calls, and counts the JSON of each request and reply. */
async function play(view: Dispatcher, replies: [name: string, input: object][][]) {
  const encoding = getEncoding('o200k_base');
  const count = (json: unknown) => encoding.encode(JSON.stringify(json)).length;
  const tools = view.describe(formats.anthropic);
  const messages: unknown[] = [{ role: 'user', content: 'Refund every late order.' }];
  let [input, output, ids] = [0, 0, 0];
  for (const calls of [...replies, []]) {
    const uses = calls.map(([name, input]) => ({
      type: 'tool_use',
      id: `toolu_${ids++}`,
      name,
      input,
    }));
    const content = uses.length > 0 ? uses : [{ type: 'text', text: 'All are refunded.' }];
    input += count({ tools, messages });
    output += count(content);
    const results = await view.dispatch(
      uses.map(({ input, ...use }) => ({ id: use.id, name: use.name, arguments: input })),
    );
    assert.ok(results.every(({ status }) => status === 'ok'));
    messages.push({ role: 'assistant', content }, ...[formats.anthropic.reply(results)].flat());
  }
  return [replies.length + 1, input, output].map((figure) => figure.toLocaleString('en'));
}

async function job(): Promise<void> {
  const find: [string, object] = ['findOrders', { late: true }];
  const refunds = orders.map(({ id }): [string, object] => ['refund', { id }]);
  const code =
    'const orders = await tools.findOrders({ late: true });\n' +
    'for (const { id } of orders) await tools.refund({ id });\nreturn orders.length;';
  printTable('A job of 20 calls, with scripted replies', [
    ['', 'Round trips', 'Input tokens', 'Output tokens'],
    [
      'One call in each reply',
      ...(await play(dispatcher, [[find], ...refunds.map((one) => [one])])),
    ],
    ['All refunds in one reply', ...(await play(dispatcher, [[find], refunds]))],
    ['A script', ...(await play(coding, [[['run_code', { code }]]]))],
  ]);
}

export async function scripts(): Promise<void> {
  await cost();
  await job();
}
