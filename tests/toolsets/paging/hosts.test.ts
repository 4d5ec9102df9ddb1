import '../code/scripts';
import { join } from 'node:path';
import { defineTool, formats } from 'toolbind';
import { withCode } from 'toolbind/code';
import { withPaging } from 'toolbind/paging';
import { PostgresJournal } from 'toolbind/postgres';
import { withSearch } from 'toolbind/search';
import { z } from 'zod';
import { connect, REVISIONS, serve, text } from '../../hosts/mcp/connect';
import { importing, tool } from '../../hosts/mcp-client/scripted-server';
import { describeSpec, runNode } from '../../support/child-process';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';
import { ABOUT, dispatcherOf } from '../../support/tools';
import { orders, paging } from './reading';

const ORDERS = orders(2000);
const FIND = { where: { id: 'A-1999' }, fields: ['status'] };
const FOUND = '{"items":[{"status":"paid"}],"total":1}';

const shop = (options = {}) =>
  dispatcherOf(
    defineTool({ name: 'list', description: 'Lists the orders.', run: () => ORDERS, ...options }),
  );
const textOf = async (view, name, args) =>
  (await view.dispatch([{ name, arguments: args }]))[0].text;
const namesIn = (view) => view.describe(formats.anthropic).map(({ name }) => name);

/** Finds the last order through the handle in a first answer. */
const findThrough = (view, answer) =>
  textOf(view, 'read_result', { handle: JSON.parse(answer).handle, ...FIND });

describe.each([
  ['around', (other, view) => withPaging(other(view))],
  ['inside', (other, view) => other(withPaging(view))],
])('paging %s another view', (_, compose) => {
  it('pages a tool that was found by search', async () => {
    const view = compose(withSearch, shop());
    expect(namesIn(view)).toEqual(['call_tool', 'read_result', 'search_tools']);
    const answer = await textOf(view, 'call_tool', { name: 'list', arguments: {} });
    expect(await findThrough(view, answer)).toBe(FOUND);
  });

  it('gives a script the whole value, and pages what the script returns', async () => {
    const view = compose(withCode, shop());
    expect(namesIn(view)).toEqual(['read_result', 'run_code']);
    const run = (code) => textOf(view, 'run_code', { code });
    expect(await run('return (await tools.list()).length')).toBe('2000');
    expect(await findThrough(view, await run('return (await tools.list()).slice(-300)'))).toBe(
      FOUND,
    );
  });
});

it.each(REVISIONS)(
  'over MCP %s, a tool with an output is paged, and promises no whole',
  async (revision) => {
    const output = z.object({ orders: z.array(z.looseObject({ id: z.string() })) });
    const view = withPaging(shop({ output, run: () => ({ orders: ORDERS }) }));
    const client = await connect(await serve(view), revision);
    expect((await client.listTools()).tools.map(({ outputSchema }) => outputSchema)).toEqual([
      undefined,
      undefined,
    ]);
    const first = await client.callTool({ name: 'list', arguments: {} });
    expect([first.isError, JSON.stringify(first).length < 20_000]).toEqual([undefined, true]);
    const { handle } = JSON.parse(first.content[0].text);
    const page = await client.callTool({ name: 'read_result', arguments: { handle, ...FIND } });
    expect(page.content).toEqual(text(FOUND));
  },
);

it("pages an imported tool's text", async () => {
  const { server, dispatcher } = await importing([tool('list')]);
  server.call = () => ({ content: text(JSON.stringify(ORDERS)) });
  const view = withPaging(dispatcher);
  expect(await findThrough(view, await textOf(view, 'list'))).toBe(FOUND);
});

describeWithPostgres('with a shared journal', () => {
  const postgres = usePostgres();

  it('another process serves the pages', async () => {
    const journal = new PostgresJournal(postgres.pool);
    await journal.createTables();
    const { handle } = JSON.parse(
      (await paging(ORDERS, { dispatcher: { journal } }).call('list')).text,
    );
    const program = `
      const { defineTool, Dispatcher, ToolRegistry } = require('toolbind');
      const pool = new (require('pg').Pool)({ connectionString: '${postgres.url}' });
      const journal = new (require('toolbind/postgres').PostgresJournal)(pool);
      const list = defineTool({ name: 'list', description: '${ABOUT}', run() {} });
      require('toolbind/paging')
        .withPaging(new Dispatcher({ registry: ToolRegistry.of(list), journal }))
        .dispatch([{ name: 'read_result', arguments: ${JSON.stringify({ handle, ...FIND })} }])
        .then(([{ text }]) => console.log(text))
        .finally(() => pool.end());`;
    expect(runNode('-e', program).trim()).toBe(FOUND);
  });
});

describeSpec(join(__dirname, 'frameworks.spec.mjs'));
