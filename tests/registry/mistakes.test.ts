import { Type } from 'class-transformer';
import { IsString, ValidateNested } from 'class-validator';
import {
  Context,
  Dispatcher,
  Field,
  Parallel,
  Param,
  Tool,
  ToolContext,
  ToolDefinitionError,
  ToolInfo,
  ToolRegistry,
} from 'toolbind';
import { ABOUT, dtoTool, paramTool } from '../support/tools';

function messageOf(act) {
  try {
    act();
  } catch (error) {
    expect(error).toBeInstanceOf(ToolDefinitionError);
    return error.message;
  }
  throw new Error('Nothing was thrown.');
}
const mistakeIn = (type) => messageOf(() => new Dispatcher({ registry: ToolRegistry.of(type) }));

describe("a programmer's mistake names the place and the fix", () => {
  it('an array without an item type', () => {
    class Orders {
      @Tool(ABOUT) find(@Param('id') _id: string, @Param('tags') _tags: string[]) {}
    }
    expect(mistakeIn(Orders)).toBe(
      'Orders.find, argument 2 ("tags"): an array needs an item type. Add { type: [String] } to @Param.',
    );
  });

  it('an interface as a parameter', () => {
    interface Query {
      text: string;
    }
    class Orders {
      @Tool(ABOUT) find(@Param('query') _query: Query) {}
    }
    expect(mistakeIn(Orders)).toMatch(
      /^Orders.find, argument 1 \("query"\): its type is an interface.*toolbind extract/,
    );
  });

  it('an undeclared argument, with or without the type of the context', () => {
    class Orders {
      @Tool(ABOUT) find(@Param('id') _id: string, _limit = 5) {}
    }
    class Users {
      @Tool(ABOUT) me(_context: ToolContext) {}
    }
    expect(mistakeIn(Orders)).toMatch(/^Orders.find, argument 2: it is not declared. Add @Param/);
    expect(mistakeIn(Users)).toBe('Users.me, argument 1: it is not declared. Add @Context().');
  });

  it('@Param or @Parallel without @Tool', () => {
    class Orders {
      find(@Param('id') _id: string) {}
    }
    class Users {
      @Parallel() me() {}
    }
    expect(mistakeIn(Orders)).toMatch(/^Orders.find has @Param but no @Tool/);
    expect(mistakeIn(Users)).toMatch(/^Users.me has @Parallel but no @Tool/);
  });

  it('parameters that collide', () => {
    class Dto {
      @IsString() id: string;
    }
    class Twice {
      @Tool(ABOUT) run(@Param('a') _a: string, @Param('a') _b: string) {}
    }
    class Mixed {
      @Tool(ABOUT) run(@Param() _all: Dto, @Param('id') _id: string) {}
    }
    class Both {
      @Tool(ABOUT) run(@Context() @Param('a') _a: string) {}
    }
    class Unnamed {
      @Tool(ABOUT) run(@Param() _a: string) {}
    }
    expect(mistakeIn(Twice)).toMatch(/argument 2 \("a"\): an earlier parameter has the same name/);
    expect(mistakeIn(Mixed)).toMatch(/argument 1: its property "id" is also a parameter's name/);
    expect(mistakeIn(Both)).toMatch(/more than one @Param or @Context/);
    expect(mistakeIn(Unnamed)).toMatch(/@Param without a name needs a DTO/);
  });

  it('a name that a provider would refuse', () => {
    const register = () => ToolRegistry.of().register(new ToolInfo('3d.preview', ABOUT), () => {});
    expect(messageOf(register)).toMatch(/refuse the name "3d.preview".*such as "_3d_preview"/);
  });

  it('two tools with one name', () => {
    class Orders {
      @Tool(ABOUT) find() {}
    }
    class Users {
      @Tool(ABOUT) find() {}
    }
    expect(messageOf(() => ToolRegistry.of(Orders, Users).toolInfos())).toMatch(
      /^Two tools are named "find": Orders.find and Users.find/,
    );
  });

  it('a DTO list without @Type, each time it is asked for', () => {
    class Stop {
      @IsString() city: string;
    }
    class Leg {
      @ValidateNested({ each: true }) stops: Stop[];
    }
    class Trip {
      @ValidateNested() @Type(() => Leg) leg: Leg;
    }
    for (const attempt of [() => dtoTool(Trip), () => dtoTool(Trip)]) {
      expect(messageOf(attempt)).toMatch(
        /Trip.leg, Leg.stops: an array needs an item type. Add @Type/,
      );
    }
  });

  it('DTO properties whose type cannot be known', () => {
    class Tagging {
      @Field('The tags.') tags: string[];
    }
    class Loose {
      @Field('The value.') value: string | number;
    }
    class Bare {
      id = '';
    }
    expect(messageOf(() => dtoTool(Tagging))).toMatch(/Tagging.tags: an array needs an item type/);
    expect(messageOf(() => dtoTool(Loose))).toMatch(
      /Loose.value: its type is an interface, a union/,
    );
    expect(messageOf(() => dtoTool(Bare))).toMatch(/Bare has no decorated property/);
  });

  it.each([
    [{ type: 'int' }, /"int" is not a type that a model can send/],
    [{ type: undefined }, /import cycle/],
    [{ type: Promise }, /Promise is not a type/],
    [{ type: 'u8', default: 300 }, /default: expected an integer from 0 to 255, got 300/],
    [{ type: Number, enum: ['a'] }, /"enum" must list values of its type/],
    [{ schema: { type: 'strin' } }, /the schema cannot be used/],
    [{ schema: { $ref: 'other.json' } }, /the schema cannot be used: can't resolve reference/],
  ])('the options %j', (options, message) => {
    expect(messageOf(() => paramTool(options))).toMatch(message);
  });

  it('a class without tools, and @Param on a constructor', () => {
    expect(messageOf(() => ToolRegistry.of(class Plain {}))).toMatch(/Plain has no @Tool method/);
    expect(messageOf(() => Param('db')(class Orders {}, undefined, 0))).toMatch(
      /^Orders: @Param cannot stand/,
    );
  });
});

describe('a short description', () => {
  it('warns once, and the tool is still there', () => {
    const warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
    class Terse {
      @Tool('Too short') brief() {}
      @Tool() mute() {}
      @Tool('Just right') fine() {}
    }
    ToolRegistry.of(Terse).toolInfos();
    expect(ToolRegistry.of(new Terse()).toolInfos()).toHaveLength(3);
    expect(warn.mock.calls.map(([message]) => message.split(':')[0])).toEqual([
      'Terse.brief',
      'Terse.mute',
    ]);
    warn.mockRestore();
  });
});
