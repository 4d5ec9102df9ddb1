import { Type } from 'class-transformer';
import {
  IsArray,
  IsNotEmpty,
  IsOptional,
  IsString,
  ValidateIf,
  ValidateNested,
} from 'class-validator';
import { Dispatcher, Field, Param, Tool, ToolRegistry } from 'toolbind';
import { ABOUT, dtoTool } from '../support/tools';

let warn;
beforeEach(() => (warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {})));
afterEach(() => warn.mockRestore());
const warnings = () => warn.mock.calls.map(([message]) => message).join('\n');

describe('a property whose type the compiler hides', () => {
  it('takes any items under @IsArray alone, with a warning', async () => {
    class Batch {
      @IsArray() ids: string[];
    }
    const tool = dtoTool(Batch);
    expect(tool.schema.properties).toEqual({ ids: { type: 'array', items: {} } });
    expect(await tool.accepts({ ids: ['a', 1] })).toEqual({ ids: ['a', 1] });
    await tool.refuses({ ids: 'a' });
    expect(warnings()).toMatch(/Batch.ids: its items are described as any JSON value.*extract/);
  });

  it('takes what its validators take, and nothing else', async () => {
    class Person {
      @IsNotEmpty() name: string | null;
      @IsOptional() note: string | number;
    }
    const tool = dtoTool(Person);
    expect(tool.schema.properties.name.description).toBe('Must be given and not empty.');
    for (const name of ['Ada', '7', 7, false, ['a'], { a: 1 }]) {
      expect(await tool.accepts({ name, note: name })).toEqual({ name, note: name });
    }
    for (const name of ['', null, undefined]) await tool.refuses({ name });
  });

  it('is reported where @ValidateIf lets text stand in for its class', () => {
    class Address {
      @IsString() city: string;
    }
    class Order {
      @ValidateIf((order) => typeof order.to !== 'string')
      @ValidateNested()
      @Type(() => Address)
      to: string | Address;

      @ValidateIf((order) => order.from !== null)
      @ValidateNested()
      @Type(() => Address)
      from: Address | null;
    }
    dtoTool(Order);
    expect(warnings()).toMatch(/Order.to: its @ValidateIf lets text through/);
    expect(warnings()).not.toMatch(/Order.from/);
  });
});

it.each([
  ['a registry', (registry) => registry],
  ['a filtered registry', (registry) => registry.filter(() => true)],
])('reports the mistakes of all tools, arguments and properties of %s at once', (_, view) => {
  class Leg {
    @Field('The stops.') stops: string[];
  }
  class Trip {
    @Field('The first leg.') leg: Leg;
    @Field('The price.') price: string | number;
  }
  class Trips {
    @Tool(ABOUT) plan(@Param('trip') _trip: Trip, @Param('tags') _tags: string[], _user: string) {}
    @Tool(ABOUT) list() {}
    @Tool(ABOUT) cancel(_id: string) {}
  }
  const lines = [
    'Trips.plan, argument 1 .*Leg.stops: ',
    'Trips.plan, argument 1 .*Trip.price: ',
    'Trips.plan, argument 2 ',
    'Trips.plan, argument 3: ',
    'Trips.cancel, argument 1: ',
  ];
  const start = () => new Dispatcher({ registry: view(ToolRegistry.of(Trips)) });
  for (const attempt of [start, start])
    expect(attempt).toThrow(RegExp(`^${lines.join('.*\n')}.*$`));
});
