import { formats } from 'toolbind';
import { callOf } from './scripts';
import { withCode } from 'toolbind/code';
import { importing, tool } from '../../hosts/mcp-client/scripted-server';
import { text } from '../../hosts/mcp/connect';

const outputSchema = {
  type: 'object',
  properties: { owner: { type: 'string' } },
  required: ['owner'],
};

async function bank(options = {}) {
  const tools = [tool('typed', { outputSchema }), tool('untyped')];
  const { server, dispatcher, run } = await importing(tools, {}, options);
  server.call = () => ({ content: text('Found.'), structuredContent: { owner: 'Ana' } });
  const view = withCode(dispatcher);
  const script = async (code, more) => (await view.dispatch([callOf(code)], more))[0];
  return { server, view, run, script };
}

it("a script gets a server's structured content if the tool declares it, and a model the text", async () => {
  const { view, run, script } = await bank();
  const [{ description }] = view.describe(formats.anthropic);
  expect(description).toMatch(/ typed\(.*\): Promise<\{ owner: string/);
  expect(description).toMatch(/ untyped\(.*\): Promise<string>/);

  const { value } = await script('return [await tools.typed(), await tools.untyped()]');
  expect(value).toEqual([{ owner: 'Ana' }, 'Found.']);
  expect((await run('typed')).text).toBe('Found.');
});

it('middleware can redact that content', async () => {
  const redact = async (_call, _context, next) => {
    const result = await next();
    if (result.name !== 'typed') return result;
    return { ...result, text: result.text.replace('Ana', '***') };
  };
  const { script } = await bank({ middleware: [redact] });
  expect((await script('return tools.typed()')).value).toEqual({ owner: '***' });
});
