import { ToolDefinitionError } from 'toolbind';
import { declareTools } from 'toolbind/generated';
// A file as users have committed it. Never generate it again.
import '../fixtures/generated/version-1/tools.generated';
import { Item, Shop } from '../fixtures/generated/version-1/shop';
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

it('refuses a newer version, and says what to do', () => {
  const newer = () => declareTools({ version: 2 });
  expect(newer).toThrow(ToolDefinitionError);
  expect(newer).toThrow(/version 2.*Update toolbind, or run "toolbind extract" again/);
});
