import { IsObject, IsOptional, ValidateNested } from 'class-validator';
import {
  Context,
  Dispatcher,
  Field,
  formats,
  Parallel,
  Param,
  registry,
  Tool,
  ToolInfo,
  ToolRegistry,
} from 'toolbind';
import { ABOUT, dispatcherOf, dtoTool, paramTool } from '../support/tools';

// First, while this file has declared no tool.
it('describing an empty global registry warns once', () => {
  const warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
  ToolRegistry.of().describe(formats.anthropic);
  expect(warn).not.toHaveBeenCalled();
  new Dispatcher().describe(formats.anthropic);
  registry.describe(formats.xml);
  expect(warn.mock.calls).toEqual([
    [
      expect.stringContaining('drops an import'),
      expect.objectContaining({ code: 'TOOLBIND_NO_TOOLS' }),
    ],
  ]);
  warn.mockRestore();
});

describe('where no compiler checks types', () => {
  class Orders {}

  it.each([
    ['Tool', () => Tool(Orders.prototype, 'find', {})],
    ['Tool', () => Tool(ABOUT, { approval: true })],
    ['Param', () => Param(Orders.prototype, 'find', 0)],
    ['Context', () => Context(Orders.prototype, 'find', 0)],
    ['Parallel', () => Parallel(Orders)],
    ['Field', () => Field(Orders.prototype, 'id')],
    ['Field', () => Field({ type: String })],
  ])('@%s without parentheses or with other arguments throws', (name, act) => {
    expect(act).toThrow(`Write @${name}(`);
  });

  it('an unknown option throws', () => {
    class Wiper {
      @Tool({ description: ABOUT, needsApproval: true }) wipe() {}
    }
    class Dto {
      @Field('The id.', { type: String, required: false }) id;
    }
    expect(() => dispatcherOf(Wiper)).toThrow('Wiper.wipe: @Tool has no option "needsApproval".');
    expect(() =>
      ToolRegistry.of().register(new ToolInfo('a', ABOUT), () => {}, { approval: 'always' }),
    ).toThrow('approval must be true, false or a function.');
    expect(() => dtoTool(Dto)).toThrow('Dto.id: @Field has no option "required".');
    expect(() => paramTool({ type: Number, min: 1 })).toThrow('@Param has no option "min".');
    expect(() =>
      ToolRegistry.of().register(new ToolInfo('a', ABOUT), () => {}, { aproval: true }),
    ).toThrow('register() has no option "aproval".');
  });
});

describe('a type that would be a guess throws', () => {
  it('@ValidateNested without a class', () => {
    class One {
      @IsOptional() @IsObject() @ValidateNested() address?: object | null;
    }
    class Many {
      @IsObject({ each: true }) @ValidateNested({ each: true }) addresses: object[];
    }
    for (const dto of [One, Many]) expect(() => dtoTool(dto)).toThrow('Add @Type(() => Class).');
  });

  it("an item's type on an array", () => {
    class Tags {
      @Tool(ABOUT) set(@Param('tags', { type: String }) _tags: string[]) {}
    }
    expect(() => dispatcherOf(Tags)).toThrow('Write { type: [Item] }.');
  });

  it('what tsc emits for "import type"', () => {
    class Shop {
      @Tool(ABOUT) buy(@Param() _order: () => void) {}
    }
    expect(() => dispatcherOf(Shop)).toThrow('imported with "import type"');
  });
});

describe('the wrong thing passed', () => {
  let dispatcher;
  beforeAll(() => {
    ({ dispatcher } = paramTool({ type: String, optional: true }));
  });

  it.each(['input', 'args', 'parameters'])('a call with "%s" does not run', async (key) => {
    const [result] = await dispatcher.dispatch([{ name: 'echo', [key]: { x: 'one' } }]);
    expect(result.error).toEqual({
      code: 'malformed_call',
      message: expect.stringContaining(`"${key}" in place of "arguments"`),
    });
  });

  it.each(Object.keys(formats))('formats.%s says what came in place of a reply', async (name) => {
    const respond = (reply) => dispatcher.respond(formats[name], reply);
    await expect(respond(Promise.resolve({}))).rejects.toThrow('a promise: await it first');
    await expect(respond(undefined)).rejects.toThrow('but got undefined');
    await expect(respond({ role: 'assistant' })).rejects.toThrow('an object with { role }');
    expect(() => formats[name].reply(dispatcher.dispatch([]))).toThrow('await it first');
  });

  it('in place of a format or a registry', async () => {
    expect(() => dispatcher.describe(formats.openai)).toThrow('must be a format');
    await expect(dispatcher.respond('anthropic', {})).rejects.toThrow('the text "anthropic"');
    expect(() => new Dispatcher(dispatcher.registry)).toThrow('new Dispatcher({ registry })');
    expect(() => new Dispatcher({ registry: class {} })).toThrow('ToolRegistry.of(');
  });
});
