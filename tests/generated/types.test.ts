// tests/cli/extract.test.ts checks that this is the file that the command writes today.
import '../fixtures/generated/project/tools.generated';
import { Sku } from '../fixtures/generated/project/shapes';
import { Types } from '../fixtures/generated/project/types';
import { toolsOf } from './calling';

const tools = toolsOf(Types);

const VALID = {
  choices: { pace: 'slow', level: 1, size: 'small', limit: 'all' },
  collections: { point: [1, 2], path: ['a', 1, 2], stock: { a: 1 }, seen: ['a'], prices: { a: 5 } },
  scalars: {
    when: '2030-01-31',
    big: '9007199254740993',
    sku: 'AB',
    id: 'x',
    note: null,
    data: [{}],
  },
  generics: { numbers: { items: [1], next: null }, dates: { items: ['2030-01-31'], total: 1 } },
  recursive: {
    folder: { name: 'a', folders: [{ name: 'b', folders: [] }] },
    formula: { op: 'sum', terms: [{ op: 'value', value: 1 }] },
  },
  stated: { count: 1, q: 'x', width: '2px' },
};

describe('extracted types', () => {
  it('list literals in source order, with constant defaults and what is required', () => {
    expect(tools.info('choices').parameters).toMatchObject({
      properties: {
        pace: { enum: ['slow', 'fast'] },
        level: { enum: [2, 1] },
        size: { enum: ['small', 'medium', 'large'] },
        limit: { anyOf: [{ enum: ['all'] }, { type: 'number' }] },
        colour: { enum: ['red', 'blue'], default: 'blue' },
        offset: { type: 'number', default: -1 },
        tags: { items: { type: 'string' }, default: ['new'] },
        loud: { type: 'boolean' },
      },
      required: ['pace', 'level', 'size', 'limit'],
    });
  });

  it("leave defaults to the method's own signature", async () => {
    const defaults = { colour: 'blue', offset: -1, tags: ['new'] };
    expect(await tools.value('choices', VALID.choices)).toEqual({ ...VALID.choices, ...defaults });
  });

  it('give the method the values that its signature names', async () => {
    expect(await tools.value('collections', VALID.collections)).toEqual({
      ...VALID.collections,
      seen: new Set(['a']),
      prices: new Map([['a', 5n]]),
    });
    expect(await tools.value('scalars', VALID.scalars)).toStrictEqual({
      ...VALID.scalars,
      when: new Date('2030-01-31'),
      big: 9007199254740993n,
      sku: Sku.fromString('AB'),
    });
    expect((await tools.value('generics', VALID.generics)).dates.items).toEqual([
      new Date('2030-01-31'),
    ]);
    expect(await tools.value('recursive', VALID.recursive)).toEqual(VALID.recursive);
  });

  it.each([
    ['choices', { pace: 'brisk' }, 'pace'],
    ['choices', { level: 3 }, 'level'],
    ['choices', { limit: 'none' }, 'limit'],
    ['collections', { point: [1] }, 'point'],
    ['collections', { point: [1, 2, 'a', 3] }, 'point'],
    ['collections', { path: ['a', 'b'] }, 'path[1]'],
    ['collections', { stock: { a: 'many' } }, 'stock.a'],
    ['scalars', { when: '2030-02-30' }, 'when'],
    ['scalars', { sku: 'ab' }, 'sku'],
    ['scalars', { id: null }, 'id'],
    ['scalars', { note: undefined }, 'note'],
    ['generics', { numbers: { items: ['2030-01-31'], next: null } }, 'numbers.items[0]'],
    ['generics', { dates: {} }, 'dates.total'],
    ['recursive', { folder: { name: 'a', folders: [{}] } }, 'folder.folders[0].name'],
    ['recursive', { formula: { op: 'sum', terms: [{ op: 'root' }] } }, 'formula.terms[0].op'],
    ['stated', { count: 256 }, 'count'],
    ['stated', { width: '2em' }, 'width'],
  ])('make %s refuse %j', async (name, change, path) => {
    expect(await tools.refusal(name, { ...VALID[name], ...change })).toContain(`${path}:`);
  });

  it('pass a ToolContext argument without showing it to the model', async () => {
    expect(Object.keys(tools.properties('whoAmI'))).toEqual(['greeting']);
    expect(await tools.value('whoAmI', { greeting: 'Hello' })).toBe('Hello Ada');
  });

  it('yield to what a decorator states', async () => {
    expect(tools.info('stated').description).toBe("The decorator's description.");
    expect(tools.properties('stated')).toMatchObject({
      count: { type: 'integer', description: "The decorator's words." },
      q: { type: 'string', description: 'By the name that the model sees.' },
    });
    expect(await tools.value('stated', { count: 1, q: 'x' })).toEqual({ count: 1, query: 'x' });
  });
});
