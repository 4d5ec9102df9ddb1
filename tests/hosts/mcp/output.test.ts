import { Exclude } from 'class-transformer';
import { IsString } from 'class-validator';
import { defineTool, Dispatcher, ToolContent, ToolInfo, ToolRegistry } from 'toolbind';
import { z } from 'zod';
import { connect, REVISIONS, serve, text } from './connect';

const Receipt = z.object({ card: z.string(), paid: z.date() });
const RECEIPT = { card: '4242', paid: new Date(0), internal: 'hidden' };
const JSON_RECEIPT = { card: '4242', paid: '1970-01-01T00:00:00.000Z' };
const toModel = ({ card, paid }) => `Card ${card} paid in ${paid.getUTCFullYear()}.`;

const changing = (change) => async (_call, _context, next) => {
  const result = await next();
  return { ...result, ...change(result) };
};
const redacting = changing(({ text }) => ({ text: text.replaceAll('4242', '****') }));

describe.each(REVISIONS)('output schemas, for clients of %s', (revision) => {
  /** Having listed the tool, the official client rejects a result that departs from its schema. */
  async function call(definition, options = {}, server = { wholeValues: true }) {
    const tool = defineTool({
      name: 'pay',
      description: 'A tool for a test.',
      output: Receipt,
      run: () => RECEIPT,
      ...definition,
    });
    const onError = jest.fn();
    const dispatcher = new Dispatcher({ registry: ToolRegistry.of(tool), onError, ...options });
    const client = await connect(await serve(dispatcher, server), revision);
    const [{ outputSchema }] = (await client.listTools()).tools;
    return { ...(await client.callTool({ name: 'pay' })), outputSchema, onError };
  }

  it('lists the schema, and sends only what it declares', async () => {
    const { outputSchema, structuredContent } = await call({});
    expect(outputSchema).toMatchObject({ type: 'object', required: ['card', 'paid'] });
    expect(structuredContent).toEqual(JSON_RECEIPT);
  });

  it('lists no schema that is not checked', async () => {
    const info = new ToolInfo('pay', 'A tool for a test.', undefined, { output: { type: 'null' } });
    const registry = ToolRegistry.of().register(info, () => 'paid');
    const client = await connect(await serve(new Dispatcher({ registry })), revision);
    expect((await client.listTools()).tools[0]).not.toHaveProperty('outputSchema');
    expect((await client.callTool({ name: 'pay' })).content).toEqual(text('paid'));
  });

  it.each([
    ['text that looks like JSON', z.string(), '{"a":1}'],
    ['empty text', z.string(), ''],
    ['zero', z.number(), 0],
    ['false', z.boolean(), false],
    ['null', z.string().nullable(), null],
    ['a list', z.array(z.number()), [1, 2]],
    ['an object that might have been null', z.object({ a: z.number() }).nullable(), { a: 1 }],
  ])('gives %s in the shape of the revision', async (_kind, output, value) => {
    const { structuredContent } = await call({ output, run: () => value });
    expect(structuredContent).toEqual(revision.startsWith('2025') ? { result: value } : value);
  });

  it('sends only the short form of a tool with toModel, unless asked', async () => {
    const { content, structuredContent, outputSchema } = await call({ toModel }, {}, {});
    expect(content).toEqual(text('Card 4242 paid in 1970.'));
    expect([structuredContent, outputSchema]).toEqual([undefined, undefined]);
  });

  it.each([
    ['text', toModel],
    ['content', (receipt) => new ToolContent(toModel(receipt))],
  ])('gives the whole value beside %s from toModel', async (_kind, toModel) => {
    const { content, structuredContent } = await call({ toModel });
    expect([content, structuredContent]).toEqual([text('Card 4242 paid in 1970.'), JSON_RECEIPT]);
  });

  it('gives it when the value has been through JSON, as from a journal or a worker', async () => {
    const middleware = changing(({ value }) => ({ value: JSON.parse(JSON.stringify(value)) }));
    expect((await call({ toModel }, { middleware })).structuredContent).toEqual(JSON_RECEIPT);
  });

  it.each([
    ['as it is', {}, [], '4242'],
    ['with toModel', { toModel }, [], '4242'],
    ['redacted', {}, redacting, '****'],
  ])("gives it after an approver's edit: %s", async (_case, definition, middleware, card) => {
    const options = { approve: () => ({ arguments: {} }), middleware };
    const { content, structuredContent } = await call({ approval: true, ...definition }, options);
    expect(content[0].text).toMatch(/^The user changed the arguments/);
    expect(structuredContent).toEqual({ ...JSON_RECEIPT, card });
  });

  it.each([undefined, () => 'Found.'])(
    'hides what @Exclude does (toModel: %p)',
    async (toModel) => {
      class User {
        @IsString() name = 'Ann';
        @Exclude() password = 'secret';
      }
      for (const output of [User, { type: 'object' }]) {
        const { structuredContent } = await call({ output, toModel, run: () => new User() });
        expect(structuredContent).toEqual({ name: 'Ann' });
      }
    },
  );

  it('hides what middleware takes out of the text', async () => {
    const { structuredContent } = await call({}, { middleware: redacting });
    expect(structuredContent).toEqual({ ...JSON_RECEIPT, card: '****' });
  });

  it("hides what middleware takes out of both toModel's text and the value", async () => {
    const inValue = changing(({ value }) => ({ value: { ...value, card: '****' } }));
    const { structuredContent } = await call({ toModel }, { middleware: [inValue, redacting] });
    expect(structuredContent).toEqual({ ...JSON_RECEIPT, card: '****' });
  });

  const replacing = (text) => ({ middleware: changing(() => ({ text })) });

  it.each([
    ["middleware redacts only toModel's text", { toModel }, { middleware: redacting }],
    ["middleware replaces toModel's text", { toModel: () => 'ok' }, replacing('No token.')],
    ['middleware leaves what does not match', {}, replacing('{"paid":1}')],
    ['middleware leaves no JSON', {}, replacing('Withheld.')],
    [
      'the text is cut',
      { output: z.array(z.string()), run: () => ['x'.repeat(500), '4242'] },
      { limits: { maxResultChars: 200 } },
    ],
  ])('sends the text alone, saying that the tool ran, if %s', async (_case, tool, options) => {
    const { onError, outputSchema: _schema, ...result } = await call(tool, options);
    expect(result.isError).toBe(true);
    expect(result.content[0].text).toMatch(/^The tool ran and succeeded/);
    expect(JSON.stringify(result)).not.toMatch(/4242|structuredContent/);
    expect(onError).toHaveBeenCalledTimes(1);
  });
});
