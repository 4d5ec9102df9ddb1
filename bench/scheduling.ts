import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import {
  Dispatcher,
  formats,
  Parallel,
  Param,
  Tool,
  type ToolResult,
  ToolRegistry,
} from 'toolbind';
import { ABOUT } from './declare';
import { elapsed, interleaved, printTable } from './measure';

class Waits {
  @Tool(ABOUT) @Parallel() read(@Param('ms') ms: number) {
    return delay(ms);
  }
  @Tool(ABOUT) write(@Param('ms') ms: number) {
    return delay(ms);
  }
}

const dispatcher = new Dispatcher({ registry: ToolRegistry.of(Waits) });
const SLOTS = 8;

const timed = (run: () => Promise<ToolResult[]>, count: number) => () =>
  elapsed(async () =>
    assert.equal((await run()).filter(({ status }) => status === 'ok').length, count),
  );

/** Four runs of 15 reads, of 20 to 100 ms, each followed by a write. */
const mixed = Array.from({ length: 64 }, (_, n) => ({
  name: n % 16 === 15 ? 'write' : 'read',
  arguments: { ms: 20 + ((n * 37) % 81) },
}));

/** When the batch would end if calls started in order, each the instant that it may. */
function idealMs(): number {
  let free = Array<number>(SLOTS).fill(0);
  for (const {
    name,
    arguments: { ms },
  } of mixed) {
    free.sort((a, b) => a - b);
    free = name === 'write' ? free.map(() => free.at(-1)! + ms) : free.with(0, free[0]! + ms);
  }
  return Math.max(...free);
}

/** A scripted Anthropic stream: a call is complete every 150 ms, and the reply ends at 800 ms. */
async function* reply() {
  const start = performance.now();
  const until = (ms: number) => delay(ms - (performance.now() - start));
  for (let index = 0; index < 4; index++) {
    yield {
      type: 'content_block_start',
      index,
      content_block: { type: 'tool_use', id: `c${index}`, name: 'read', input: {} },
    };
    await until(150 * (index + 1));
    yield {
      type: 'content_block_delta',
      index,
      delta: { type: 'input_json_delta', partial_json: '{"ms":200}' },
    };
    yield { type: 'content_block_stop', index };
  }
  await until(800);
  yield { type: 'message_delta', delta: { stop_reason: 'tool_use' } };
  yield { type: 'message_stop' };
}

async function afterWholeReply() {
  const calls = [];
  for await (const call of formats.anthropic.stream(reply())) calls.push(call);
  return dispatcher.dispatch(calls);
}

export async function scheduling(): Promise<void> {
  const times = await interleaved(5, [
    timed(() => dispatcher.dispatch(mixed), 64),
    timed(() => dispatcher.dispatch(formats.anthropic.stream(reply())), 4),
    timed(afterWholeReply, 4),
  ]);
  const cases = [
    ['A mixed batch of 64 calls', idealMs()],
    ['Four 200 ms reads, dispatched from the stream', 800],
    ['The same, after waiting for the whole reply', 800],
  ] as const;
  printTable('Scheduling', [
    ['', 'Measured', 'Earliest possible', 'Over'],
    ...cases.map(([name, ideal], row) => [
      name,
      `${times[row]!.toFixed(0)} ms`,
      `${ideal} ms`,
      `${((times[row]! / ideal - 1) * 100).toFixed(1)}%`,
    ]),
  ]);
}
