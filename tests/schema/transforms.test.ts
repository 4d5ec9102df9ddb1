import { Expose, plainToInstance, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import { Field } from 'toolbind';
import { dtoTool, echoTool } from '../support/tools';

describe('a DTO written for query strings', () => {
  class Query {
    @v.IsOptional() @Transform(({ value }) => value === 'true') @v.IsBoolean() dryRun?: boolean;
    @v.IsOptional() @Transform(({ obj, key }) => obj[key] !== 'false') @v.IsBoolean() on?: boolean;
    @v.IsOptional()
    @Transform(({ value }) => value.split(','))
    @v.IsString({ each: true })
    tags?: string[];
    @v.IsOptional() @Transform(({ value }) => parseInt(value)) @v.IsInt() page?: number;
    @v.IsOptional() @Transform(({ value }) => new Date(value)) @v.IsDate() since?: Date;
  }
  const tool = echoTool([{ type: Query }], { onError: () => {} });

  it.each([
    [{ dryRun: true }, { dryRun: true }],
    [{ dryRun: 'True' }, { dryRun: true }],
    [{ dryRun: false }, { dryRun: false }],
    [{ on: false }, { on: false }],
    [{ tags: ['a', 'b'] }, { tags: ['a', 'b'] }],
    [{ tags: 'a,b' }, { tags: ['a', 'b'] }],
    [{ page: '12' }, { page: 12 }],
    [{ since: '2030-01-31' }, { since: new Date('2030-01-31') }],
  ])('reads %j as the model meant it', async (sent, expected) => {
    const given = [];
    const middleware = (call) => {
      given.push(call.arguments);
      return { id: 'c', name: call.name, status: 'ok', text: '', value: undefined };
    };
    await echoTool([{ type: Query }], { middleware }).accepts(sent);
    expect(given).toEqual([expected]);
  });

  it.each([
    { dryRun: 'yes' },
    { page: 1.9 },
    { page: '12abc' },
    { since: '2030-02-30' },
    { since: 5 },
  ])('does not let its callback guess at %j', async (sent) => {
    expect(await tool.refuses(sent)).toMatch(`${Object.keys(sent)[0]}: expected`);
  });
});

it('a callback that means to change a boolean still does', async () => {
  class Inverted {
    @Transform(({ value }) => !value, { toClassOnly: true }) @v.IsBoolean() flag: boolean;
  }
  expect(await dtoTool(Inverted).accepts({ flag: true })).toEqual({ flag: false });
});

class Line {
  @v.IsInt() @v.Min(1) quantity: number;
}

describe('a callback that makes instances', () => {
  class Order {
    @v.ValidateNested() @Transform(({ value }) => plainToInstance(Line, value)) line: Line;
  }
  const tool = dtoTool(Order);

  it('gives them to the tool', async () => {
    expect((await tool.accepts({ line: { quantity: 2 } })).line).toBeInstanceOf(Line);
  });

  it.each([
    [{ quantity: -5 }, /^line.quantity: expected an integer/],
    [{ quantity: 1, isAdmin: true }, /^line.isAdmin: unknown key/],
    [{ quantity: '2' }, /^line.quantity: .*must be an integer number \(got "2"\)/m],
    [[{ quantity: 1 }], /^line: expected an object/],
  ])('does not let %j pass', async (line, message) => {
    expect(await tool.refuses({ line })).toMatch(message);
  });
});

it('a value that a callback drops becomes the default only under @IsOptional', async () => {
  const known = ({ value }) => ({ a: 'asc' })[value];
  class Sorting {
    @Transform(known) @v.IsString() first: string = 'desc';
    @Transform(known) @v.IsOptional() @v.IsString() second: string = 'desc';
  }
  const tool = dtoTool(Sorting);
  expect(await tool.refuses({ first: 'up' })).toBe('first: expected a string, got "up".');
  expect(await tool.accepts({ first: 'a', second: '' })).toEqual({ first: 'asc', second: 'desc' });
});

it("a callback that works in place leaves the caller's call alone", async () => {
  class Ids {
    @Transform(({ value }) => value.sort()) @v.IsString({ each: true }) ids: string[];
  }
  const sent = { ids: ['b', 'a'] };
  expect(await dtoTool(Ids).accepts(sent)).toEqual({ ids: ['a', 'b'] });
  expect(sent).toEqual({ ids: ['b', 'a'] });
});

it("bounds on a callback's result are not advertised as bounds on its input", async () => {
  class Price {
    @Type(() => Number) @Transform(({ value }) => value * 100) @v.Min(100) cents: number;
  }
  const tool = dtoTool(Price);
  expect(tool.schema.properties.cents).toEqual({
    type: 'number',
    description: 'Once converted, must be at least 100.',
  });
  expect(await tool.accepts({ cents: 5 })).toEqual({ cents: 500 });
});

it('a name that is only for results does not rename the parameter', () => {
  class User {
    @Expose({ name: 'user_id', toPlainOnly: true }) @v.IsString() userId: string;
  }
  expect(dtoTool(User).schema.required).toEqual(['userId']);
});

/** A DTO whose one property, `x`, has these decorators. Errors are collected. */
function toolWith(designType, ...decorators) {
  class Dto {}
  Reflect.defineMetadata('design:type', designType, Dto.prototype, 'x');
  for (const decorate of decorators) decorate(Dto.prototype, 'x');
  const errors = [];
  const tool = echoTool([{ type: Dto }], { onError: (error) => errors.push(error) });
  return { ...tool, errors, read: async (x) => (await tool.accepts({ x })).x };
}

const on = (callback) => Transform(({ value }) => callback(value), { toClassOnly: true });

describe("a callback's answer for a boolean", () => {
  it.each([
    [(value) => !value, [false, true]],
    [(value) => value === '1', [true, false]],
    [(value) => value === 1, [true, false]],
    [(value) => value === 'on', [true, false]],
    [(value) => value === 'Y', [true, false]],
    [(value) => value !== '0', [true, false]],
    [(value) => value !== undefined, [true, false]],
    [(value) => ['yes', 'y'].includes(value), [true, false]],
    [Boolean, [true, false]],
    [(value) => value === 'true', [true, false]],
    [(value) => value !== 'false', [true, false]],
    [(value) => value.toLowerCase() === 'true', [true, false]],
    [async (value) => value === 'true', [true, false]],
    [(value) => (value === 'true' ? true : undefined), [true, undefined]],
  ])('of %s is %j for true and false, also as text', async (callback, expected) => {
    const { read } = toolWith(Boolean, on(callback), v.IsOptional(), v.IsBoolean());
    expect([await read(true), await read(false)]).toEqual(expected);
    expect([await read('true'), await read('false')]).toEqual(expected);
  });
});

describe('a callback that tells no boolean from the other', () => {
  const ja = on((value) => value === 'ja');

  it('is a mistake in the declaration, which names the fix', async () => {
    expect(() => toolWith(Boolean, ja, v.IsBoolean())).toThrow(/Dto.x: its @Transform.*@Field/);
    const stated = Field('Whether.', { type: String, enum: ['ja', 'nein'] });
    expect(await toolWith(Boolean, ja, stated, v.IsBoolean()).read('ja')).toBe(true);
  });

  it('is none if it reads other properties', async () => {
    class Form {
      @v.IsBoolean() isMember: boolean;
      @Transform(({ value, obj }) => obj.isMember === true && value, { toClassOnly: true })
      @v.IsBoolean()
      discount: boolean;
    }
    const both = { isMember: true, discount: true };
    expect(await dtoTool(Form).accepts(both)).toEqual(both);
  });
});

it.each([
  [Boolean, (value) => value === 'on', v.IsBoolean(), true],
  [Number, (value) => Number(value.replace(',', '.')), v.IsNumber(), 1.5],
  [Number, (value) => (typeof value === 'string' ? +value : undefined), v.IsInt(), 7],
  [Array, (value) => value.split(';').map(Number), v.IsInt({ each: true }), [1, 2, 3]],
  [Array, (value) => (value.split ? value.split(',') : []), v.IsString({ each: true }), ['a']],
  [Array, (value) => value.split(',').filter(v.isEmail), v.IsEmail({}, { each: true }), ['a@b.co']],
  [Array, (value) => value.map((item) => item === '1'), v.IsBoolean({ each: true }), [true, false]],
  [
    Array,
    (value) => value.split(',').map((item) => item === 'on'),
    v.IsBoolean({ each: true }),
    [true],
  ],
  [Object, (value) => value === 'true', v.IsOptional(), true],
  [Array, JSON.parse, v.IsString({ each: true }), ['a,b']],
  [Object, JSON.parse, v.IsObject(), { a: [1] }],
])(
  'a call runs a callback once, in the form that it takes: %p, %s',
  async (type, run, rule, sent) => {
    const callback = jest.fn(run);
    const tool = toolWith(type, on(callback), rule);
    callback.mockClear();
    expect(await tool.read(sent)).toEqual(sent);
    expect(callback).toHaveBeenCalledTimes(1);
  },
);

it('a list is refused if its text would mean other items, or none', async () => {
  const listOf = (callback) => toolWith(Array, on(callback), v.IsString({ each: true }));
  expect(await listOf((value) => value.split(',')).refuses({ x: ['a', 'b,c'] })).toBe(
    'x[1]: expected a value that is not empty, and has no ",", got "b,c".',
  );
  const emails = listOf((value) => (value.split ? value.split(',').filter(v.isEmail) : []));
  await emails.refuses({ x: ['a@b.co'] });
});

describe('a callback that throws', () => {
  it.each([
    [new Error('secret'), Number],
    [new TypeError('secret'), Number],
    [new Error('secret'), (value) => (typeof value === 'number' ? value : Number(value.trim()))],
  ])('%p refuses the value, and only onError learns why', async (error, convert) => {
    const notZero = (value) => {
      if (value === 0) throw error;
      return convert(value);
    };
    const tool = toolWith(Number, on(notZero), v.IsInt());
    expect([await tool.read(1), tool.errors]).toEqual([1, []]);
    expect(await tool.refuses({ x: 0 })).toBe(
      'x: expected an integer, got 0, which could not be converted.',
    );
    expect(tool.errors).toEqual([error]);
  });

  it('on purpose at a list is not asked again with text', async () => {
    const notAlone = (value) => {
      if (!Array.isArray(value)) return value.split(',');
      if (value.length < 2) throw new TypeError('Two or more.');
      return value;
    };
    await toolWith(Array, on(notAlone), v.IsString({ each: true })).refuses({ x: ['a'] });
  });

  it('on purpose at an object is not, even if its message quotes the object', async () => {
    const notTwo = (value) => {
      if (value.quantity === 2) throw new Error(`Not ${value}.`);
      return typeof value === 'string' ? JSON.parse(value) : value;
    };
    const tool = toolWith(
      Line,
      on(notTwo),
      Type(() => Line),
    );
    await tool.refuses({ x: { quantity: 2 } });
    expect(tool.errors).toHaveLength(1);
  });

  it('only for want of a string gets one, and nothing is reported', async () => {
    const page = toolWith(
      Number,
      on((value) => parseInt(value.trim())),
      v.IsInt(),
    );
    const tags = toolWith(
      Array,
      on((value) => value.split(',')),
      v.IsString({ each: true }),
    );
    expect([await page.read(0), await tags.read(['a']), await tags.read([])]).toEqual([
      0,
      ['a'],
      [],
    ]);
    expect([...page.errors, ...tags.errors]).toEqual([]);
  });
});

describe('a callback that parses JSON', () => {
  const orNothing = (value) => {
    try {
      return JSON.parse(value);
    } catch {
      return undefined;
    }
  };
  const callbacks = [JSON.parse, orNothing, (value) => plainToInstance(Line, JSON.parse(value))];

  describe.each([
    ['beside @Type', [Type(() => Line)]],
    ['alone', []],
  ])('%s', (_, typed) => {
    it.each(callbacks)('takes the object or its text: %s', async (callback) => {
      const tool = toolWith(Line, on(callback), v.IsOptional(), v.ValidateNested(), ...typed);
      for (const sent of [{ quantity: 2 }, '{"quantity":2}']) {
        expect(await tool.read(sent)).toStrictEqual(plainToInstance(Line, { quantity: 2 }));
      }
      expect(await tool.refuses({ x: { quantity: 0 } })).toMatch(/^x.quantity: expected/);
      expect(tool.errors).toEqual([]);
    });
  });

  it.each([[[]], [[5]], [[5, 6]]])('takes the list %j', async (list) => {
    expect(await toolWith(Array, on(JSON.parse), v.IsInt({ each: true })).read(list)).toEqual(list);
  });

  it('has what it changes checked', async () => {
    const less = (value) => ({ quantity: JSON.parse(value).quantity - 1 });
    const tool = toolWith(
      Line,
      on(less),
      Type(() => Line),
    );
    expect(await tool.read({ quantity: 2 })).toEqual({ quantity: 1 });
    await tool.refuses({ x: { quantity: 1 } });
  });

  it('is no way round the limits', async () => {
    const tool = toolWith(Object, on(JSON.parse), v.IsObject());
    expect(await tool.refuses({ x: '{"a":{"__proto__":{}}}' })).toMatch(/__proto__/);
    await tool.refuses({ x: `${'{"a":'.repeat(99)}1${'}'.repeat(99)}` }, 'limit_exceeded');
  });
});

describe('an async callback', () => {
  const upper = async (value) => value.toUpperCase();

  it('is awaited, and its value validated', async () => {
    const tool = toolWith(String, on(upper), v.MaxLength(2));
    expect(await tool.read('ab')).toBe('AB');
    expect(await tool.refuses({ x: 'abc' })).toMatch(/at most 2 characters, got "ABC"/);
  });

  it('is awaited for each item of a list, and for an absent value', async () => {
    const list = toolWith(
      Array,
      on((value) => value.map(upper)),
      v.IsString({ each: true }),
    );
    const absent = toolWith(
      String,
      on(async (value) => value ?? 'none'),
      Expose(),
    );
    expect([await list.read(['a']), await absent.read(undefined)]).toEqual([['A'], 'none']);
  });

  it('refuses the value if it rejects', async () => {
    const error = new Error('No such account.');
    const tool = toolWith(
      String,
      on(() => Promise.reject(error)),
      v.IsString(),
    );
    expect(await tool.refuses({ x: 'a' })).toMatch(/could not be converted/);
    expect(tool.errors).toEqual([error]);
  });

  it("has ended before a parent's validators look at its value", async () => {
    class Code {
      @on(upper) @v.IsString() code: string;
    }
    const tool = toolWith(
      Array,
      Type(() => Code),
      v.ArrayUnique((item) => item.code),
    );
    expect(await tool.read([{ code: 'a' }, { code: 'b' }])).toEqual([{ code: 'A' }, { code: 'B' }]);
    await tool.refuses({ x: [{ code: 'a' }, { code: 'A' }] });
  });
});

it('a callback for a string gets a number with the digits that were written', async () => {
  expect((await toolWith(String, on(String), v.IsString()).accepts('{"x":1.00}')).x).toBe('1.00');
});

it('each callback gets the awaited answer of the one before', async () => {
  class Tags {
    @Transform(({ value }) => value.map(async (tag) => tag.toUpperCase()), { toClassOnly: true })
    @Transform(async ({ value }) => value.map((tag) => tag.trim()), { toClassOnly: true })
    @Transform(({ value }) => value.map((tag) => `#${tag}`))
    @v.IsString({ each: true })
    tags: string[];
  }
  expect(await dtoTool(Tags).accepts({ tags: [' a '] })).toEqual({ tags: ['#A'] });
});
