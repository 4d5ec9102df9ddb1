import { randomUUID } from 'node:crypto';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import { Field } from 'toolbind';
import { dtoTool } from '../support/tools';

class Item {
  @v.IsString() sku: string;
  @v.IsInt() @v.Min(1) @v.Max(99) quantity: number;
}

describe('a nested DTO', () => {
  class Order {
    @v.ValidateNested() @Type(() => Item) gift: Item;
    @v.ValidateNested({ each: true }) @Type(() => Item) items: Item[];
    isAdmin = false;
    set role(role) {
      throw new Error(`The setter ran with ${role}.`);
    }
  }
  const tool = dtoTool(Order);
  const item = { sku: 'K-9', quantity: 2 };

  it('arrives as real instances, and the input is left alone', async () => {
    const input = Object.freeze({
      gift: Object.freeze({ ...item }),
      items: [{ ...item, quantity: '3' }],
    });
    const order = await tool.accepts(input);
    expect([order, order.gift, order.items[0]].map((value) => value.constructor)).toEqual([
      Order,
      Item,
      Item,
    ]);
    expect([order.items[0].quantity, input.items[0].quantity]).toEqual([3, '3']);
  });

  it('lists every problem with its path, what was expected and what came', async () => {
    const text = await tool.refuses({
      items: [item, { sku: 'a', quantity: 0 }, { SKU: 'b', quantity: 'two' }],
    });
    expect(text.split('\n')).toEqual([
      'gift: expected an object, got nothing.',
      'items[1].quantity: expected an integer from 1 to 99, got 0.',
      'items[2].sku: expected a string, got nothing.',
      'items[2].quantity: expected an integer from 1 to 99, got "two".',
      'items[2].SKU: unknown key. Did you mean "sku"? Otherwise leave it out.',
    ]);
  });

  it('lists twenty problems at most', async () => {
    const lines = (await tool.refuses({ gift: item, items: Array(500).fill(0) })).split('\n');
    expect([lines.length, lines.at(-1)]).toEqual([21, 'And 480 more.']);
  });

  it.each([
    ['an array for an object', { gift: [item], items: [] }],
    ['an empty array for an object', { gift: [], items: [] }],
    ['an object for an array', { gift: item, items: item }],
    ['an undecorated field', { gift: item, items: [], isAdmin: true }],
    ['a setter', { gift: item, items: [], role: 'admin' }],
    ['a constructor', { gift: { ...item, constructor: { prototype: {} } }, items: [] }],
    ['a prototype', `{"gift":${JSON.stringify(item)},"items":[],"__proto__":{"isAdmin":true}}`],
  ])('refuses %s', (_, args) => tool.refuses(args));

  it('is checked with @Type alone, or with its annotation alone', async () => {
    class Loose {
      @Type(() => Item) typed: Item;
      @v.ValidateNested() annotated: Item;
    }
    const bad = { ...item, quantity: 0 };
    expect(await dtoTool(Loose).refuses({ typed: bad, annotated: bad })).toMatch(
      /^typed.*\nannotated/,
    );
  });
});

describe('optional fields', () => {
  class Search {
    @v.IsOptional() @v.IsString() text?: string;
    @v.IsOptional() @v.IsString() folder: string | null;
    @v.IsOptional() @v.Max(50) limit = 10;
    @v.IsNotEmpty() owner: string = '';
    @v.IsString() requestId: string = randomUUID();
    @v.IsInt() at: number = Date.now();
  }
  const tool = dtoTool(Search);

  it('show the defaults that are the same in every run', () => {
    expect(tool.schema.properties).toEqual({
      text: { type: 'string' },
      folder: { type: ['string', 'null'] },
      limit: { type: 'number', maximum: 50, default: 10 },
      owner: { type: 'string', minLength: 1 },
      requestId: { type: 'string' },
      at: { type: 'integer' },
    });
    expect(tool.schema.required).toEqual(['owner']);
  });

  it('take null as a value only where the type allows it', async () => {
    const search = await tool.accepts({ owner: 'me', text: null, folder: null, limit: null });
    expect(search).toMatchObject({ text: undefined, folder: null, limit: 10 });
  });

  it('may be all there is, or there may be none', async () => {
    class Empty {}
    expect(await dtoTool(Empty).accepts('')).toBeInstanceOf(Empty);
  });
});

describe('kinds of values', () => {
  enum Size {
    Small = 's',
    Large = 'l',
  }
  enum Level {
    Low,
    High,
  }

  it('enums take their values, and not the names of a numeric one', async () => {
    class Pick {
      @v.IsEnum(Size, { each: true }) sizes: Size[];
      @v.IsEnum(Level) level: Level;
    }
    const tool = dtoTool(Pick);
    expect(tool.schema.properties).toEqual({
      sizes: { type: 'array', items: { type: 'string', enum: ['s', 'l'] } },
      level: { type: 'integer', enum: [0, 1] },
    });
    expect(await tool.accepts({ sizes: ['s'], level: '1' })).toEqual({ sizes: ['s'], level: 1 });
    expect(await tool.refuses({ sizes: 's, m', level: 'High' })).toMatch(
      /^sizes: expected an array.*\nlevel/,
    );
  });

  it('dates, sets, maps, records and nested arrays are built', async () => {
    class Everything {
      @v.IsDate() @Type(() => Date) due: Date;
      @v.IsDateString() day: Date;
      @v.MaxLength(3, { each: true }) tags: Set<string>;
      @v.ValidateNested({ each: true }) @Type(() => Item) bySlot: Map<string, Item>;
      @v.IsObject() extra: Record<string, unknown>;
      @v.IsArray({ each: true }) @Type(() => Number) grid: number[][];
      @Field('Rows of items.', { type: [[Item]] }) rows: Item[][];
    }
    const item = { sku: 'a', quantity: 1 };
    const tool = dtoTool(Everything);
    const input = {
      due: '2026-03-01',
      day: '2026-03-01',
      tags: ['a'],
      bySlot: { toString: item },
      extra: { toString: 1 },
      grid: [['1']],
      rows: [[item]],
    };
    const built = await tool.accepts(input);
    expect(built).toEqual({
      ...input,
      due: new Date('2026-03-01'),
      tags: new Set(['a']),
      bySlot: new Map([['toString', item]]),
      grid: [[1]],
    });
    expect(built.bySlot.get('toString')).toBeInstanceOf(Item);
    expect(
      (await tool.refuses({ ...input, tags: ['a', 'long'], day: '2026-02-30' })).split('\n'),
    ).toEqual([
      'day: expected an ISO 8601 date that exists, got "2026-02-30".',
      'tags[1]: expected a string of at most 3 characters, got "long".',
    ]);
  });

  it('recursion becomes a reference, and two classes with one name stay apart', async () => {
    const node = (rule) => {
      class Node {
        @rule value: unknown;
        @v.IsOptional() @v.ValidateNested({ each: true }) @Type(() => Node) children?: Node[];
      }
      return Node;
    };
    class Forest {
      @Type(() => Words) words: object;
      @Type(() => Numbers) numbers: object;
    }
    const [Words, Numbers] = [node(v.IsString()), node(v.IsInt())];
    const tool = dtoTool(Forest);
    expect(tool.schema.properties).toEqual({
      words: { $ref: '#/$defs/Node' },
      numbers: { $ref: '#/$defs/Node2' },
    });
    expect(tool.schema.$defs.Node2.properties.children.items).toEqual({ $ref: '#/$defs/Node2' });
    const tree = { value: 'a', children: [{ value: 'b' }] };
    expect(await tool.refuses({ words: tree, numbers: { ...tree, value: 1 } })).toMatch(
      /^numbers.children\[0\].value/,
    );
    expect(dtoTool(Words).schema).toMatchObject({ type: 'object', required: ['value'] });
  });

  it('a discriminator picks the class, and an unknown tag is refused', async () => {
    class Payment {}
    class Card extends Payment {
      @v.IsCreditCard() number: string;
    }
    class Cash extends Payment {}
    const subTypes = [
      { name: 'card', value: Card },
      { name: 'cash', value: Cash },
    ];
    class Checkout {
      @v.ValidateNested({ each: true })
      @Type(() => Payment, { discriminator: { property: 'kind', subTypes } })
      payments: Payment[];
    }
    const tool = dtoTool(Checkout);
    const { payments } = await tool.accepts({
      payments: [{ kind: 'cash' }, { kind: 'card', number: '4111111111111111' }],
    });
    expect(payments).toStrictEqual([
      new Cash(),
      Object.assign(new Card(), { number: '4111111111111111' }),
    ]);
    expect(await tool.refuses({ payments: [{ kind: 'cheque' }] })).toBe(
      'payments[0].kind: expected one of "card" or "cash", got "cheque".',
    );
  });

  it("a subclass inherits fields, and its rules on one replace its parent's", async () => {
    class Bulk extends Item {
      @v.Max(5000) declare quantity: number;
      @v.IsBoolean() pallet: boolean;
    }
    const args = { sku: 'a', quantity: 1000, pallet: true };
    expect(await dtoTool(Bulk).accepts(args)).toEqual(args);
    expect(await dtoTool(Item).refuses({ sku: 'a', quantity: 1000 })).toMatch(/1 to 99/);
  });
});

describe("class-transformer's decorators", () => {
  class Account {
    @Expose({ name: 'user_name' }) @v.IsString() name: string;
    @Expose() @v.IsInt() seats: number = 1;
    @Exclude() @v.IsOptional() @v.IsString() role: string = 'user';
    @Transform(({ value }) => value.trim().toLowerCase()) @v.IsEmail() email: string;
    @Transform(({ value }) => (typeof value === 'string' ? value.split(',') : value))
    @v.IsOptional()
    @v.IsInt({ each: true })
    ids?: number[];
    @Type(() => Number) @Transform(({ value }) => Math.min(value, 100)) @v.Max(100) page: number =
      1;
  }
  const tool = dtoTool(Account);
  const input = { user_name: 'a', email: ' A@Example.com ' };

  it('rename, hide and transform', async () => {
    expect(Object.keys(tool.schema.properties)).toEqual([
      'user_name',
      'seats',
      'email',
      'ids',
      'page',
    ]);
    expect(await tool.accepts({ ...input, ids: '1,2', page: '500' })).toEqual({
      name: 'a',
      seats: 1,
      role: 'user',
      email: 'a@example.com',
      ids: [1, 2],
      page: 100,
    });
    expect(await tool.refuses({ ...input, role: 'admin' })).toMatch(/^role: unknown key/);
  });

  it('turn a callback that throws into a problem for the model', async () => {
    expect(await tool.refuses({ ...input, email: {} })).toBe(
      'email: expected a string, got an object, which could not be converted.',
    );
  });

  it('under a class-level @Exclude, leave only what is exposed', () => {
    @Exclude()
    class Strict {
      @Expose() @v.IsString() shown: string;
      @v.IsOptional() @v.IsString() hidden?: string;
    }
    expect(Object.keys(dtoTool(Strict).schema.properties)).toEqual(['shown']);
  });
});
