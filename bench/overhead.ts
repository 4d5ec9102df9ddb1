import assert from 'node:assert/strict';
import { drawChart } from './chart';
import { type Call, type Contestant, floor, peers, toolbind } from './contestants';
import { freshDto, serviceOf } from './declare';
import { elapsed, interleaved, printTable } from './measure';
import { flat, nested, type Workload } from './workloads';

const ROUNDS = 31;
const ROUND_MS = 20;

/** Gives a function that measures microseconds per call, after checking the contestant's answers. */
async function stopwatch(
  contestant: Contestant,
  workload: Workload,
): Promise<() => Promise<number>> {
  const handler = workload.handler;
  let runs = 0;
  const counted = { ...workload, handler: (args: never) => (runs++, handler(args)) };
  const checked = await contestant.prepare(counted);
  assert.equal(
    await checked(workload.valid),
    JSON.stringify(await handler(JSON.parse(workload.valid) as never)),
  );
  await checked(workload.invalid).catch(() => {});
  assert.equal(runs, contestant === floor ? 2 : 1, `${contestant.name} ran on bad input`);

  const one = await timer(await contestant.prepare(workload), workload.valid);
  const { batch } = contestant;
  if (!batch) return one;
  // The cost of one more call in a reply, without the cost of the request around it.
  const many = await timer(await contestant.prepare(workload, batch), workload.valid);
  return async () => ((await many()) - (await one())) / (batch - 1);
}

async function timer(call: Call, text: string): Promise<() => Promise<number>> {
  const repeat = (times: number) =>
    elapsed(async () => {
      for (let n = 0; n < times; n++) await call(text);
    });
  let times = 1;
  for (let warm = 0; warm < 300; times *= 2) warm = await repeat(times);
  times = Math.ceil((times / 2 / (await repeat(times / 2))) * ROUND_MS);
  return async () => ((await repeat(times)) / times) * 1000;
}

async function race(contestants: Contestant[]): Promise<number[][]> {
  const columns: number[][] = [];
  for (const workload of [flat, nested]) {
    const stopwatches = [];
    for (const contestant of contestants) stopwatches.push(await stopwatch(contestant, workload));
    columns.push(await interleaved(ROUNDS, stopwatches));
  }
  return columns;
}

const cell = (column: number[], row: number) =>
  `${column[row]!.toFixed(2)} µs (${(column[row]! / column[0]!).toFixed(1)}x)`;

export async function overhead(): Promise<void> {
  const contestants = [floor, toolbind, ...peers];
  const columns = await race(contestants);
  const rows = contestants.map(({ name }, row) => [
    name,
    ...columns.map((column) => cell(column, row)),
  ]);
  drawChart(
    contestants.map(({ name }) => name),
    { Flat: columns[0]!, Nested: columns[1]! },
  );

  const dtos = Array.from({ length: 5_000 }, freshDto);
  for (let n = 0; n < 10_000; n++) serviceOf(`tool${n}`, dtos[n % dtos.length]!, () => {});
  const loaded = await race([floor, toolbind]);
  rows.push([
    'toolbind, with 10,000 tools and 5,000 DTOs loaded',
    ...loaded.map((column) => cell(column, 1)),
  ]);
  printTable('One call', [['', 'Flat', 'Nested'], ...rows]);
}
