// The AI SDK's rows of the README's comparison: its own tools beside toolbind's, in the same chats.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { it } from 'node:test';
import { convertToModelMessages, tool } from 'ai';
import { defineTool, Dispatcher, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { chatWith, doubled, lostAt, Tab, to } from './specs/browser.mjs';

const MISHAPS = {
  async 'A request arrives twice'(tab) {
    tab.network = doubled;
    await tab.say([to('note')]);
  },
  async 'The response is lost, and the user retries'(tab) {
    tab.network = lostAt('tool-output-available');
    await tab.say([to('note')]);
    await tab.retry([to('note')]);
  },
  async 'The answer is regenerated'(tab) {
    await tab.say([to('note')]);
    await tab.retry([to('note')]);
  },
  async 'An approval is sent twice'(tab) {
    await tab.say([to('pay')]);
    tab.network = doubled;
    await tab.decide(true);
  },
  async 'The user says no, and a stale tab says yes'(tab) {
    await tab.say([to('pay')]);
    const stale = tab.copy();
    await tab.decide(false);
    await stale.decide(true);
  },
  async 'The reply is cut off, and the user says yes'(tab) {
    const finishReason = { unified: 'length' };
    tab.mangle = (part, out) =>
      out.enqueue(part.type === 'finish' ? { ...part, finishReason } : part);
    await tab.say([to('pay')]);
    await tab.decide(true);
  },
  async 'The user asks for the same thing twice'(tab) {
    await tab.say([to('note')]);
    await tab.say([to('note')]);
  },
  async 'On a retry, the model writes other arguments'(tab) {
    await tab.say([to('note', 1)]);
    await tab.retry([to('note', 2)]);
  },
};

const input = z.object({ n: z.number() });
const description = 'Changes an order.';

function withOwnTools(execute) {
  const write = tool({ description, inputSchema: input, execute });
  const tools = { note: write, pay: write };
  return new Tab(async ({ messages }) => ({
    tools,
    toolApproval: { pay: 'user-approval' },
    messages: await convertToModelMessages(messages, { tools }),
  }));
}

function withToolbind(run, options) {
  const write = { description, input, run, ...options };
  const tools = [{ name: 'note' }, { name: 'pay', approval: true }];
  const registry = ToolRegistry.of(...tools.map((each) => defineTool({ ...write, ...each })));
  return chatWith(new Dispatcher({ registry }));
}

async function writesIn(happen, tabOf, options) {
  let writes = 0;
  const tab = tabOf(() => ++writes, options);
  await happen(tab);
  await tab.say();
  return writes;
}

const rows = readFileSync(new URL('../../../README.md', import.meta.url), 'utf8')
  .split('\n')
  .map((line) => line.split('|').map((cell) => cell.trim()))
  .filter(([, , under]) => under?.startsWith('AI SDK'));

it('the README has a row for each case', () => {
  assert.deepEqual(
    rows.map(([, name]) => name),
    Object.keys(MISHAPS),
  );
});

for (const [, name, , own, ours] of rows) {
  it(`${name}: ${own} with the SDK's own tool, and ${ours} with toolbind`, async () => {
    const happen = MISHAPS[name];
    let found = `${await writesIn(happen, withToolbind)}`;
    if (ours.includes('once')) {
      found += `, or ${await writesIn(happen, withToolbind, { once: () => 'A-1' })} with \`once\``;
    }
    assert.deepEqual([`${await writesIn(happen, withOwnTools)}`, found], [own, ours]);
  });
}
