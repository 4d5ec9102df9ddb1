import { Max, Min } from 'class-validator';
import { Context, Parallel, Param, Tool, ToolContext, ToolRegistry } from 'toolbind';
import { ABOUT, dispatcherOf } from '../support/tools';

const texts = async (provider, ...calls) =>
  (await dispatcherOf(provider).dispatch(calls)).map((r) => r.text);
const modes = (provider) =>
  Object.fromEntries(
    ToolRegistry.of(provider)
      .toolInfos()
      .map((info) => [info.name, info.executionMode]),
  );

describe('a decorated method', () => {
  class Weather {
    static unit = 'C';

    @Tool(ABOUT)
    ping() {
      return 'pong';
    }

    @Tool({ name: 'get_forecast', description: ABOUT, tags: ['weather'] })
    async forecast(
      @Param('city', 'Where.') city: string,
      @Context() context: ToolContext,
      @Param('days', 'How long.', { type: 'integer', default: 3, validate: [Min(1), Max(14)] })
      days: number,
      @Param('hourly', { optional: true }) hourly?: boolean,
    ) {
      return [city, days, hourly, context.callId, context.tool.name];
    }

    @Tool(ABOUT)
    static unitName() {
      return this.unit;
    }
  }

  it('is described by its parameters, without the context', () => {
    const registry = ToolRegistry.of(Weather);
    expect(registry.get('ping').parameters).toEqual({ type: 'object', properties: {} });
    expect(registry.get('get_forecast')).toMatchObject({ description: ABOUT, tags: ['weather'] });
    expect(registry.get('get_forecast').parameters).toEqual({
      type: 'object',
      properties: {
        city: { type: 'string', description: 'Where.' },
        days: { type: 'integer', minimum: 1, maximum: 14, description: 'How long.', default: 3 },
        hourly: { type: 'boolean' },
      },
      required: ['city'],
      additionalProperties: false,
    });
  });

  it('runs with no, one or several arguments, sync, async or static', async () => {
    const forecast = { id: 'c1', name: 'get_forecast', arguments: '{"city":"Cork"}' };
    expect(await texts(Weather, { name: 'ping' }, forecast, { name: 'unitName' })).toEqual([
      'pong',
      '["Cork",3,null,"c1","get_forecast"]',
      'C',
    ]);
  });

  it('refuses arguments when it takes none', async () => {
    expect(await texts(Weather, { name: 'ping', arguments: { dryRun: true } })).toEqual([
      'dryRun: unknown key. Leave it out.',
    ]);
  });

  it('is called through wrapping decorators, in either order, and through proxies', async () => {
    const shout = (_holder, _key, descriptor) => {
      const original = descriptor.value;
      descriptor.value = function (...args) {
        return original.apply(this, args).toUpperCase();
      };
    };
    class Greeter {
      @shout @Tool(ABOUT) outer(@Param('name') name: string) {
        return name;
      }
      @Tool(ABOUT) @shout inner(@Param('name') name: string) {
        return name;
      }
    }
    const calls = ['outer', 'inner'].map((name) => ({ name, arguments: { name: 'hi' } }));
    expect(await texts(new Proxy(new Greeter(), {}), ...calls)).toEqual(['HI', 'HI']);
  });

  it('may have a parameter named like a member of Object.prototype', async () => {
    class Builders {
      @Tool(ABOUT) find(@Param('constructor', { optional: true }) name?: string) {
        return typeof name;
      }
    }
    const calls = [{ name: 'find' }, { name: 'find', arguments: '{"constructor":"Acme"}' }];
    expect(await texts(Builders, ...calls)).toEqual(['undefined', 'string']);
  });
});

describe('inheritance', () => {
  @Parallel()
  class Base {
    @Tool(ABOUT) kept(@Param('n') n: number) {
      return `base ${n}`;
    }
    @Tool(ABOUT) replaced() {
      return 'base';
    }
  }
  class Sub extends Base {
    kept(n) {
      return `sub ${n}`;
    }
    @Tool({ name: 'renamed', description: ABOUT }) replaced() {
      return 'sub';
    }
    @Tool(ABOUT) added() {}
  }

  it('keeps a declaration through an undecorated override', async () => {
    expect(await texts(Sub, { name: 'kept', arguments: { n: 1 } })).toEqual(['sub 1']);
  });

  it('does not make the tools of a subclass Parallel, and leaves the base as it was', () => {
    expect(modes(Sub)).toEqual({ kept: 'parallel', renamed: 'sequential', added: 'sequential' });
    expect(modes(Base)).toEqual({ kept: 'parallel', replaced: 'parallel' });
  });
});

describe('a doc block', () => {
  const infoFor = (description) => {
    class Documented {
      @Tool(description) add(@Param('a') a: number, @Param('b') b: number) {
        return a + b;
      }
    }
    return ToolRegistry.of(Documented).get('add');
  };
  const headers = ['# Arguments', '## Arguments', '# Parameters', '## Parameters'];

  it.each(
    headers.flatMap((header) => [
      [header, '-'],
      [header, '*'],
    ]),
  )('describes parameters under "%s" with "%s"', (header, marker) => {
    const info = infoFor(`
        Adds two numbers.
          Exactly.

        ${header}
        ${marker} \`a\` - The first,
          which wraps.
        ${marker} \`b\` - The second - or last.

        ## Examples
        - \`c\` - Not a parameter.
      `);
    expect(info.description).toBe('Adds two numbers.\n  Exactly.');
    expect(info.parameters.properties).toEqual({
      a: { type: 'number', description: 'The first, which wraps.' },
      b: { type: 'number', description: 'The second - or last.' },
    });
  });

  it('may have Windows line ends, and a # inside a code fence', () => {
    const info = infoFor('Adds numbers:\r\n```\r\n# 1 + 2\r\n```\r\n# Arguments\r\n- `a`: First.');
    expect(info.description).toBe('Adds numbers:\n```\n# 1 + 2\n```');
    expect(info.parameters.properties.a.description).toBe('First.');
  });

  it('may not list a parameter that does not exist', () => {
    expect(() => infoFor('Adds two numbers.\n# Arguments\n- `total` - The sum.')).toThrow(
      'Documented.add: the description lists "total", which is not a parameter.',
    );
  });
});
