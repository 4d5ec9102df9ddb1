import { Transform } from 'class-transformer';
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
