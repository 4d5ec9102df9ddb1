import { IsInt, ValidateBy } from 'class-validator';
import { Tool } from 'toolbind';
import { declareTools } from 'toolbind/generated';
import { ABOUT } from '../support/tools';
import { toolsOf } from './calling';

let namesRead = 0;

class Name {
  static fromString(text) {
    if (++namesRead > 10_000) throw new Error('Read too often.');
    return text;
  }
}

class Trees {
  @Tool(ABOUT)
  plant(tree) {
    return tree;
  }
}

/** Only the last property tells the options apart, so each is read to its end. */
const TREE = { union: [{ interface: 'Oak' }, { interface: 'Elm' }] };
const option = (last) => [
  { name: 'name', type: { class: 'Name' } },
  { name: 'child', type: TREE, optional: true },
  { name: 'children', type: { array: TREE }, optional: true },
  { name: last, type: 'boolean' },
];

declareTools({
  version: 1,
  classes: { Trees: () => Trees, Name: () => Name },
  tools: [{ class: 'Trees', method: 'plant', parameters: [{ name: 'tree', type: TREE }] }],
  dtos: {},
  interfaces: { Oak: option('oak'), Elm: option('elm') },
});

const tools = toolsOf(Trees);
const leaf = { name: 'leaf', elm: true };
/** Escapes that do not double at each level, so that the text stays small. */
const asText = (value) =>
  JSON.stringify(value).replace(/\\["\\]/g, (pair) => (pair[1] === '"' ? '\\u0022' : '\\u005c'));
const nested = (wrap, end = leaf) =>
  Array.from({ length: 20 }).reduce((below) => ({ ...leaf, ...wrap(below) }), end);

describe('an untagged recursive union', () => {
  beforeEach(() => (namesRead = 0));

  describe.each([
    ['objects', (child) => ({ child }), (child) => ({ child })],
    ['JSON text', (child) => ({ child: asText(child) }), (child) => ({ child })],
    ['lists as text', (child) => ({ children: asText([child]) }), (c) => ({ children: [c] })],
  ])('with its children as %s', (_, sent, read) => {
    it('is read in a few steps for each level', async () => {
      expect(await tools.value('plant', { tree: nested(sent) })).toEqual(nested(read));
      expect(namesRead).toBeLessThan(100);
    });

    it('is refused in as few', async () => {
      expect(await tools.refusal('plant', { tree: nested(sent, { name: 'a' }) })).toMatch(/^tree:/);
      expect(namesRead).toBeLessThan(100);
    });
  });

  it('makes two objects of two equal texts', async () => {
    const text = asText(nested((child) => ({ child })));
    const { children } = await tools.value('plant', { tree: { ...leaf, children: [text, text] } });
    expect(children[0]).toEqual(children[1]);
    expect(children[0]).not.toBe(children[1]);
  });
});

it('a long list inside a union has its async validators run in rounds', async () => {
  let [running, most] = [0, 0];
  async function validate(id) {
    most = Math.max(most, ++running);
    await Promise.resolve();
    running--;
    return id >= 0;
  }
  class Item {
    @ValidateBy({ name: 'exists', validator: { validate } }) @IsInt() id: number;
  }
  class Shop {
    @Tool(ABOUT)
    buy(items) {
      return items;
    }
  }
  const type = { union: ['boolean', { array: { class: 'Item' } }] };
  declareTools({
    version: 1,
    classes: { Shop: () => Shop, Item: () => Item },
    tools: [{ class: 'Shop', method: 'buy', parameters: [{ name: 'items', type }] }],
    dtos: {},
    interfaces: {},
  });
  const shop = toolsOf(Shop);
  const items = Array.from({ length: 3_000 }, (_, id) => ({ id }));
  expect([await shop.value('buy', { items }), most]).toEqual([items, 1_024]);
  expect(await shop.refusal('buy', { items: [...items, { id: -1 }] })).toMatch(/^items\[3000\].id/);
});
