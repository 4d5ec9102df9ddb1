import { Type } from 'class-transformer';
import * as v from 'class-validator';
import { dtoTool } from '../support/tools';

describe('an async validator on the items of a list', () => {
  let seen;
  beforeEach(() => (seen = { started: 0, running: 0, mostRunning: 0 }));

  async function validate(id) {
    seen.started++;
    seen.mostRunning = Math.max(seen.mostRunning, ++seen.running);
    await Promise.resolve();
    seen.running--;
    return id >= 0;
  }
  const Exists = (options) => v.ValidateBy({ name: 'exists', validator: { validate } }, options);

  class Item {
    @Exists() @v.IsInt() id: number;
  }
  class Basket {
    @v.IsOptional() @v.ArrayMaxSize(50) @Type(() => Item) few?: Item[];
    @v.IsOptional() @v.ArrayMinSize(1_000) @Type(() => Item) many?: Item[];
    @v.IsOptional() @Exists({ each: true }) @v.IsInt({ each: true }) ids?: number[];
    @v.IsOptional() @Type(() => Item) set?: Set<Item>;
    @v.IsOptional() @Type(() => Item) map?: Map<string, Item>;
    @v.IsOptional() @Type(() => Basket) baskets?: Basket[];
  }
  const tool = dtoTool(Basket);
  const ids = (length) => Array.from({ length }, (_, id) => id);
  const items = (length) => ids(length).map((id) => ({ id }));

  it('never starts for a list that is too long', async () => {
    for (const few of [items(51), items(20_000), JSON.stringify(items(20_000))]) {
      expect(await tool.refuses({ few })).toMatch(/^few: expected an array of at most 50 items/);
    }
    expect(seen.started).toBe(0);
    await tool.accepts({ few: items(50) });
    expect(seen.started).toBe(50);
  });

  it.each([
    ['many', items(1_000), items(1_000)],
    ['ids', ids(1_000), ids(1_000)],
    ['set', items(1_000), items(1_000)],
    ['map', { ...items(1_000) }, items(1_000)],
  ])('runs for all of %s, 64 at a time', async (key, sent, expected) => {
    const basket = await tool.accepts({ [key]: sent });
    expect([...basket[key].values()]).toEqual(expected);
    expect(seen).toEqual({ started: 1_000, running: 0, mostRunning: 64 });
  });

  it('stays bounded across lists in lists, and names the item that fails', async () => {
    const baskets = ids(5).map(() => ({ many: items(1_000), ids: ids(200) }));
    baskets[3].many[900].id = -1;
    expect(await tool.refuses({ baskets })).toMatch(/^baskets\[3\].many\[900\].id: [^\n]*$/);
    expect([seen.started, seen.mostRunning]).toEqual([6_000, 64]);
  });
});

it('reads a long list of broken JSON texts without an exception for each', async () => {
  class Entry {
    @v.IsInt() id: number;
  }
  class Entries {
    @Type(() => Entry) entries: Entry[];
  }
  const tool = dtoTool(Entries);
  const parse = jest.spyOn(JSON, 'parse');
  await tool.refuses({ entries: Array(1_000).fill('{') });
  expect(parse.mock.results.filter(({ type }) => type === 'throw')).toEqual([]);
  parse.mockRestore();
});
