import { Expose, plainToInstance, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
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
  const tool = dtoTool(Query);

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
    { tags: ['a,b'] },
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
