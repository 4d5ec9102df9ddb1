import { randomUUID } from 'node:crypto';
import { Type } from 'class-transformer';
import * as v from 'class-validator';
import { dtoTool, echoTool } from '../support/tools';

class Item {
  @v.IsString() sku: string;
  @v.IsInt() @v.Min(1) @v.Max(99) quantity: number;
}

describe('conditions and custom validators', () => {
  it('@ValidateIf makes a field required sometimes, and typed always', async () => {
    class Delivery {
      @v.IsBoolean() pickup: boolean;
      @v.ValidateIf((delivery) => !delivery.pickup) @v.MinLength(3) street: string;
      @v.ValidateIf((_, value) => value !== undefined) @v.IsInt() floor?: number;
    }
    const tool = dtoTool(Delivery);
    expect(tool.schema.properties.street.description).toBe(
      'Where it applies, must be text of at least 3 characters.',
    );
    expect(await tool.accepts({ pickup: true, street: 'a', floor: null })).toEqual({
      pickup: true,
      street: 'a',
    });
    expect(await tool.refuses({ pickup: false })).toBe(
      'street: expected text of at least 3 characters, got nothing.',
    );
    await tool.refuses({ pickup: true, street: { any: 'thing' } });
  });

  it('groups choose the rules and the fields', async () => {
    class User {
      @v.IsUUID(4, { groups: ['update'] }) id: string;
      @v.IsOptional({ groups: ['update'] }) @v.IsString({ always: true }) name: string;
    }
    expect(dtoTool(User, { groups: ['create'] }).schema).toMatchObject({ required: ['name'] });
    expect(dtoTool(User, { groups: ['update'] }).schema).toMatchObject({ required: ['id'] });
    await dtoTool(User, { groups: ['create'] }).refuses({ name: 'a', id: randomUUID() });
  });

  it('custom messages reach the model, and a getter is validated but not offered', async () => {
    class Range {
      @v.Min(0, { message: '$property starts at $constraint1' }) from: number;
      @v.IsInt() to: number;
      @v.IsPositive({ message: 'to must be after from' }) get length() {
        return this.to - this.from;
      }
    }
    const tool = dtoTool(Range);
    expect(tool.schema.required).toEqual(['from', 'to']);
    expect(await tool.refuses({ from: -1, to: -3 })).toBe(
      'from: from starts at 0 (got -1).\nlength: to must be after from (got -2).',
    );
  });

  it('an async validator from the container is awaited, flagged async or not', async () => {
    @v.ValidatorConstraint({ name: 'inStock' })
    class InStock {
      constructor(private readonly stock: string[]) {}
      async validate(sku) {
        if (sku === 'boom') throw new Error('password=secret');
        return this.stock.includes(sku);
      }
      defaultMessage = () => 'is sold out';
    }
    class Basket {
      @v.Validate(InStock, { each: true }) @v.IsString({ each: true }) skus: string[];
    }
    const onError = jest.fn();
    const tool = echoTool([{ type: Basket }], { onError });
    v.useContainer(
      { get: (type) => (type === InStock ? new InStock(['a']) : undefined) },
      { fallback: true },
    );

    expect(tool.schema.properties.skus.items.description).toMatch(/passes the inStock check/);
    expect(await tool.accepts({ skus: ['a'] })).toEqual({ skus: ['a'] });
    expect(await tool.refuses({ skus: ['a', 'b'] })).toBe('skus[1]: is sold out (got "b").');
    expect(await tool.refuses({ skus: ['boom'] }, 'internal_error')).not.toMatch(/secret/);
    expect(onError.mock.calls[0][0].message).toBe('password=secret');
  });

  it("a user's validator runs even if it is named like a built-in, and sees what a setter stored", async () => {
    const validator = { validate: (value) => value !== 13 };
    class Seat {
      @v.ValidateBy({ name: 'min', constraints: [1], validator }) row: number;
      private stored = '';
      @v.IsNotEmpty() get label(): string {
        return this.stored;
      }
      set label(text) {
        this.stored = text.trim();
      }
    }
    expect(await dtoTool(Seat).refuses({ row: 13, label: ' ' })).toMatch(/^row.*\nlabel/);
  });

  it('a built-in validator that throws refuses the value', async () => {
    class Odd {
      @v.IsEmail() email: string;
      @v.IsNumber({ maxDecimalPlaces: 2 }) price: number;
    }
    expect(await dtoTool(Odd).refuses({ email: '\ud800@example.com', price: 1e-7 })).toMatch(
      /^email.*\nprice/,
    );
  });

  it("@ArrayUnique uses the user's identifier", async () => {
    class Cart {
      @v.ArrayUnique((item) => item.sku) @Type(() => Item) items: Item[];
    }
    const items = (...skus) => ({
      items: skus.map((sku, index) => ({ sku, quantity: index + 1 })),
    });
    expect((await dtoTool(Cart).accepts(items('a', 'b'))).items.constructor).toBe(Array);
    expect(await dtoTool(Cart).refuses(items('a', 'b', 'a'))).toMatch(/without duplicates/);
  });
});

it("a validator's own validateIf also holds for an absent value", async () => {
  class Customer {
    @v.IsString() kind: string;
    @v.IsString({ validateIf: (customer) => customer.kind === 'company' }) vat?: string;
  }
  const tool = dtoTool(Customer);
  await tool.accepts({ kind: 'person' });
  expect(await tool.refuses({ kind: 'company' })).toMatch(/^vat: /);
  expect(await tool.refuses({ kind: 'company', vat: null })).toMatch(/^vat: /);
});

it("a nested initialiser that breaks its class's rules is no default", async () => {
  class Address {
    @v.IsNotEmpty() @v.IsString() city: string = '';
  }
  class Parcel {
    @v.ValidateNested() address: Address = new Address();
  }
  expect(await dtoTool(Parcel).refuses({})).toMatch(/^address: /);
});

it.each(['equals', 'matches'])('a custom validator may be named %s', async (name) => {
  const validate = (value, { object, constraints }) => value === object[constraints[0]];
  class SignUp {
    @v.IsString() password: string;
    @v.ValidateBy({ name, constraints: ['password'], validator: { validate } }) again: string;
  }
  const tool = dtoTool(SignUp);
  expect(Object.keys(tool.schema.properties.again)).toEqual(['type', 'description']);
  await tool.accepts({ password: 'a', again: 'a' });
  await tool.refuses({ password: 'a', again: 'b' });
});

it('a validator on the class itself is enforced', async () => {
  class Contact {
    @v.IsOptional() @v.IsString() email?: string;
  }
  v.registerDecorator({
    name: 'reachable',
    target: Contact,
    propertyName: undefined,
    options: { message: 'give a way to reach them' },
    validator: { validate: (_value, { object }) => object.email !== undefined },
  });
  const tool = dtoTool(Contact);
  expect(await tool.accepts({ email: 'a' })).toEqual({ email: 'a' });
  expect(await tool.refuses({})).toMatch(/^Contact: give a way to reach them/);
});

it('dates exist and integers are safe however they are declared', async () => {
  class Entry {
    @v.IsOptional() @v.IsDateString() day?: string;
    @v.ValidateIf((entry) => entry.count !== undefined) @v.IsInt() count?: number;
  }
  const tool = dtoTool(Entry);
  await tool.accepts({ day: '20260228', count: 3 });
  await tool.refuses({ day: '20260230' });
  await tool.refuses({ count: 1e300 });
});
