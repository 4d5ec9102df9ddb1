import Ajv from 'ajv/dist/2020';
import { Dispatcher, ToolDefinitionError, ToolRegistry } from 'toolbind';
import { declareTools } from 'toolbind/generated';
// A file as users have committed it. Never generate it again.
import '../fixtures/generated/version-1/tools.generated';
import { Item, Shop } from '../fixtures/generated/version-1/shop';
import '../fixtures/generated/version-2/tools.generated';
import { Library } from '../fixtures/generated/version-2/library';
import { toolsOf } from './calling';

it('reads a generated file of version 1', async () => {
  const tools = toolsOf(Shop);
  expect(tools.info('order').description).toBe('Uses everything that version 1 can hold.');
  expect(tools.properties('order')).toMatchObject({
    item: {
      description: 'What to order.',
      properties: {
        count: { description: 'How many.' },
        gift: { description: 'Whether to wrap it.' },
        kind: { enum: ['item'] },
      },
    },
    speed: { default: 'slow' },
  });
  const category = { name: 'Tea', parent: { name: 'Drinks', parent: null } };
  const args = {
    item: { count: 2 },
    category,
    row: ['2030-01-31', 7, true],
    lists: { a: { b: [['c']] } },
  };
  const value = await tools.value('order', args);
  expect(value.item).toBeInstanceOf(Item);
  expect(value).toEqual({
    ...args,
    item: { count: 2, kind: 'item' },
    state: 'Ada',
    row: [new Date('2030-01-31'), 7n, true],
    lists: { a: new Map([['b', [new Set(['c'])]]]) },
    speed: 'slow',
  });
});

describe('a generated file of version 2', () => {
  const tools = toolsOf(Library);

  it.each(['book', 'shelves', 'member'])('describes the JSON that %s gives', async (name) => {
    const registry = ToolRegistry.of(Library);
    const [{ text }] = await new Dispatcher({ registry }).dispatch([{ name }]);
    const ajv = new Ajv({ strict: false, validateFormats: false });
    expect([ajv.validate(tools.info(name).output, JSON.parse(text)), ajv.errors]).toEqual([
      true,
      null,
    ]);
  });

  it('follows what a class hides, renames and transforms', () => {
    expect(tools.info('member').output).toEqual({
      type: 'object',
      properties: {
        full_name: { type: 'string', description: 'As on the card.' },
        loans: {},
        initial: { type: 'string' },
      },
      required: ['full_name', 'initial'],
    });
  });

  it('does not enforce a return type', async () => {
    expect(await tools.value('book', {})).toHaveProperty('unlisted', true);
  });

  it.each(['nothing', 'picture'])('describes no output for %s', (name) => {
    expect(tools.info(name).output).toBeUndefined();
  });

  it('gives comments and types to the classes in input and output', async () => {
    expect(tools.info('lend').description).toBe('Lends a book out.');
    expect(tools.properties('lend')).toEqual({
      days: { type: 'number', description: 'How long.' },
    });
    expect(await tools.value('lend', { days: '3' })).toEqual({ days: 3 });
  });
});

it('refuses a newer version, and says what to do', () => {
  const newer = () => declareTools({ version: 4 });
  expect(newer).toThrow(ToolDefinitionError);
  expect(newer).toThrow(/version 4.*Update toolbind, or run "toolbind extract" again/);
});
