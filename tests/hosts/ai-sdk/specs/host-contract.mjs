import assert from 'node:assert/strict';
import { it } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { Dispatcher, ExecutionMode, ToolError, ToolInfo, ToolRegistry } from 'toolbind';

export const SCHEMA = { type: 'object', properties: { n: { type: 'integer' } } };

/** Each tool is a handler, or `{ run, parallel?, approval?, timeoutMs? }`. */
export function dispatcherOf(tools, options) {
  const registry = ToolRegistry.of();
  for (const [name, tool] of Object.entries(tools)) {
    const { run = tool, parallel, approval, timeoutMs } = tool;
    const executionMode = parallel ? ExecutionMode.Parallel : ExecutionMode.Sequential;
    const info = new ToolInfo(name, `The ${name} tool of a test.`, SCHEMA, { executionMode });
    registry.register(info, run, { approval, timeoutMs });
  }
  return new Dispatcher({ registry, ...options });
}

let calls = 0;
export const call = (name, args = {}) => ({ id: `call_${++calls}`, name, args });

/** A tool whose calls end only when `count` of them run at once. */
export function meeting(count) {
  let release;
  const met = new Promise((resolve) => (release = resolve));
  return () => (--count > 0 || release('met'), met);
}

export function recorder() {
  const events = [];
  async function write({ n }) {
    events.push(`start ${n}`);
    for (let turn = 0; turn < 20; turn++) await tick();
    events.push(`end ${n}`);
  }
  return { events, write };
}

/**
 * What holds in every framework. `run(tools, turns, signal?)` plays turns of scripted calls, and
 * gives what the model read in answer to each.
 */
export function hostContract({ toolsOf, join, run }) {
  it('converts what loses nothing, and says what is wrong with the rest', async () => {
    const tools = toolsOf(dispatcherOf({ double: ({ n }) => n * 2 }));
    const turn = [call('double', { n: '21' }), call('double', { n: 'many' })];
    const [converted, refused] = await run(tools, [turn]);
    assert.equal(converted, '42');
    assert.match(refused, /^Error: n: expected an integer.*"many"/);
  });

  it('shows a ToolError, masks other exceptions, and never answers with a blank', async () => {
    const errors = [];
    const handlers = {
      refuse: () => Promise.reject(new ToolError('No such order.')),
      crash: () => Promise.reject(new Error('secret')),
      quiet() {},
    };
    const tools = toolsOf(dispatcherOf(handlers, { onError: (e) => errors.push(e.message) }));
    assert.deepEqual(await run(tools, [Object.keys(handlers).map((name) => call(name))]), [
      'Error: No such order.',
      'Error: The tool failed with an internal error.',
      '(no output)',
    ]);
    assert.deepEqual(errors, ['secret']);
  });

  it('gives a tool the state, the id of its call and a way to report progress', async () => {
    const updates = [];
    const who = (_, { state, callId, progress }) => (progress({ progress: 1 }), state + callId);
    const onProgress = ({ progress }) => updates.push(progress);
    const tools = toolsOf(dispatcherOf({ who }), { state: 'ana ', onProgress });
    assert.deepEqual(await run(tools, [[{ id: 'c1', name: 'who', args: {} }]]), ['ana c1']);
    assert.deepEqual(updates, [1]);
  });

  it("runs one run's writes one at a time, also from two sets of tools", async () => {
    const { events, write } = recorder();
    const dispatcher = dispatcherOf({ a: write, b: write });
    const tools = join(toolsOf(dispatcher.filter(/a/)), toolsOf(dispatcher.filter(/b/)));
    await run(tools, [[call('a', { n: 1 }), call('b', { n: 2 }), call('a', { n: 3 })]]);
    assert.deepEqual(events, ['start 1', 'end 1', 'start 2', 'end 2', 'start 3', 'end 3']);
  });

  it("runs one run's reads together", async () => {
    const tools = toolsOf(dispatcherOf({ read: { run: meeting(2), parallel: true } }));
    assert.deepEqual(await run(tools, [[call('read'), call('read')]]), ['met', 'met']);
  });

  it('lets separate runs write at once through the same set of tools', async () => {
    const tools = toolsOf(dispatcherOf({ write: meeting(20) }));
    const runs = Array.from({ length: 20 }, () => run(tools, [[call('write')]]));
    assert.deepEqual((await Promise.all(runs)).flat(), Array(20).fill('met'));
  });

  it('keeps one order among runs that share a conversationId', async () => {
    const { events, write } = recorder();
    const tools = toolsOf(dispatcherOf({ write }), { conversationId: 'chat-7' });
    await Promise.all([1, 1].map((n) => run(tools, [[call('write', { n })]])));
    assert.deepEqual(events, ['start 1', 'end 1', 'start 1', 'end 1']);
  });

  it('starts no write in a later step while one that timed out is still running', async () => {
    const hang = { run: () => new Promise(() => {}), timeoutMs: 1 };
    const tools = toolsOf(dispatcherOf({ hang, write: () => 'written' }));
    const [first, second] = await run(tools, [[call('hang')], [call('write')]]);
    assert.match(first, /timed out.*outcome is unknown/);
    assert.match(second, /an earlier call may still be running/);
    assert.deepEqual(await run(tools, [[call('write')]]), ['written']);
  });

  it('signals a running call and starts no queued one when the run is aborted', async () => {
    const controller = new AbortController();
    const signals = [];
    async function write(_, { signal }) {
      signals.push(signal);
      await tick();
      controller.abort();
    }
    const tools = toolsOf(dispatcherOf({ write }));
    await assert.rejects(run(tools, [[call('write'), call('write')]], controller.signal));
    await tick();
    assert.deepEqual(
      signals.map(({ aborted }) => aborted),
      [true],
    );
  });

  it('runs a tool that needs approval only if approve says yes', async () => {
    const paid = [];
    const pay = { run: ({ n }) => paid.push(n), approval: true };
    const approve = ({ arguments: { n } }) => [true, false, undefined][n];
    const tools = toolsOf(dispatcherOf({ pay }, { approve }));
    const replies = await run(tools, [[0, 1, 2].map((n) => call('pay', { n }))]);
    assert.deepEqual(paid, [0]);
    assert.match(replies[1], /was denied/);
    assert.match(replies[2], /needs approval/);
  });
}
