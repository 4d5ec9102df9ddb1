import { Dispatcher, registry, Tool, ToolError, ToolInfo, ToolRegistry } from 'toolbind';
import { ABOUT, dispatcherOf } from '../support/tools';

const names = (tools) => tools.toolInfos().map((info) => info.name);
const textOf = async (dispatcher, name) => (await dispatcher.dispatch([{ name }]))[0].text;

class Till {
  constructor(private readonly rate: number) {}
  @Tool({ description: ABOUT, tags: ['money'] }) tax() {
    return this.rate;
  }
  @Tool(ABOUT) open() {}
}

describe('an isolated registry', () => {
  it('runs each instance as its own `this`', async () => {
    expect(await textOf(dispatcherOf(new Till(5)), 'tax')).toBe('5');
    expect(await textOf(dispatcherOf(new Till(20)), 'tax')).toBe('20');
  });

  it('joins other registries, sorted by name', () => {
    const plain = ToolRegistry.of().register(new ToolInfo('print', ABOUT), () => {});
    expect(names(ToolRegistry.of(plain, new Till(5)))).toEqual(['open', 'print', 'tax']);
  });

  it('replaces and removes tools by name, and only in itself', async () => {
    const base = ToolRegistry.of(new Till(5));
    const tools = ToolRegistry.of(base).register(new ToolInfo('tax', ABOUT), () => 'replaced');
    expect([tools.unregister('open'), tools.unregister('open')]).toEqual([true, false]);
    expect(tools.get('open')).toBeUndefined();
    expect(await textOf(dispatcherOf(tools), 'tax')).toBe('replaced');
    expect(names(base)).toEqual(['open', 'tax']);
  });

  it('filters by pattern or predicate, and follows later changes', () => {
    const tools = ToolRegistry.of(new Till(5));
    const starting = tools.filter(/^t/g);
    tools.register(new ToolInfo('tip', ABOUT), () => {});
    expect(names(starting)).toEqual(['tax', 'tip']);
    expect(names(tools.filter((info) => info.tags.includes('money')))).toEqual(['tax']);
  });

  it.each([[['tax', 'tip']], ['tax'], [undefined], [async () => false]])(
    'refuses the filter %p, which would keep tools by accident',
    (filter) => {
      expect(() => names(ToolRegistry.of(new Till(5)).filter(filter))).toThrow('A tool filter');
    },
  );
});

describe('the global registry', () => {
  it('has every class loaded so far, also after a dispatcher was built', async () => {
    const dispatcher = new Dispatcher();
    class Late {
      @Tool(ABOUT) late() {
        return 'here';
      }
    }
    expect(names(registry)).toEqual(expect.arrayContaining(names(ToolRegistry.of(Late, Till))));
    expect(await textOf(dispatcher, 'late')).toBe('here');
  });

  it('lets a reloaded class or a subclass replace a tool', async () => {
    const load = (version) => {
      class Reloaded {
        @Tool(ABOUT) version() {
          return version;
        }
      }
      return Reloaded;
    };
    ToolRegistry.allowReloading();
    load(1);
    const Second = load(2);
    expect(await textOf(new Dispatcher(), 'version')).toBe('2');
    class Special extends Second {
      @Tool(ABOUT) version() {
        return this.constructor.name;
      }
    }
    expect(await textOf(new Dispatcher(), 'version')).toBe(Special.name);
  });

  it('is shared with a second copy of the package, whose errors it recognises', async () => {
    let copy;
    jest.isolateModules(() => (copy = require('toolbind')));
    copy.registry.register(new copy.ToolInfo('fromCopy', ABOUT), () => {
      throw new copy.ToolError('Sold out.');
    });
    expect(copy.ToolError).not.toBe(ToolError);
    expect(await textOf(new Dispatcher(), 'fromCopy')).toBe('Sold out.');
    expect(names(copy.registry)).toEqual(names(registry));
    expect(new ToolError('')).not.toBeInstanceOf(class extends ToolError {});
  });

  it('names both sides of any other clash', () => {
    registry.register(new ToolInfo('print', ABOUT), () => {});
    class Door {
      @Tool(ABOUT) open() {}
      @Tool(ABOUT) print() {}
    }
    expect(() => registry.get('open')).toThrow(`Till.open and ${Door.name}.open`);
    expect(() => registry.get('print')).toThrow('register("print") and Door.print');
  });
});
