import { Dispatcher, Tool, ToolInfo, ToolRegistry } from 'toolbind';

class Shop {
  constructor(readonly country) {}

  @Tool('Says where the shop is.')
  where() {
    return this.country;
  }

  @Tool({ description: 'Closes the shop.', approval: true })
  close() {}
}

const info = (name) => new ToolInfo(name, 'A tool for a test.');
const namesIn = (registry) => registry.toolInfos().map(({ name }) => name);

afterEach(() => jest.restoreAllMocks());

describe('prefixed', () => {
  it('keeps two instances of one class apart, with their options', async () => {
    const shops = ['uk', 'us'].map((at) => ToolRegistry.of(new Shop(at)).prefixed(at));
    const dispatcher = new Dispatcher({ registry: ToolRegistry.of(...shops) });
    const calls = ['uk_where', 'us_where', 'uk_close', 'where'].map((name) => ({ name }));
    const results = await dispatcher.dispatch(calls);
    const outcomes = results.map(({ value, error }) => value ?? error.code);
    expect(outcomes).toEqual(['uk', 'us', 'denied', 'unknown_tool']);
  });

  it('follows later changes, and makes its prefix valid', () => {
    const below = ToolRegistry.of().register(info('a'), () => {});
    const prefixed = below.prefixed('eu.west').prefixed('1');
    below.register(info('b'), () => {}).unregister('a');
    expect(namesIn(prefixed)).toEqual(['_1_eu_west_b']);
    expect(() => below.prefixed('')).toThrow('A prefix is text');
  });

  it.each(['shop', 'p'.repeat(70)])('shortens long names under %s, and finds them', (prefix) => {
    const below = ToolRegistry.of();
    for (const end of 'ab') below.register(info('x'.repeat(63) + end), () => {});
    const names = namesIn(below.prefixed(prefix));
    expect(names.map(({ length }) => length)).toEqual([64, 64]);
    expect(names.map((name) => below.prefixed(prefix).get(name).name)).toEqual(names);
    expect(below.prefixed(prefix).get(`${prefix}_${'x'.repeat(63)}a`)).toBeUndefined();
  });
});

it('a prefixed or narrowed registry tells the set below it of strict mode', () => {
  const shop = ToolRegistry.of(Shop);
  const list = (options) => (options?.strict ? [shop.find('where')] : shop.list());
  const below = ToolRegistry.over({ list, find: (name) => shop.find(name) });
  const views = [below.prefixed('uk'), below.narrow('where', { description: 'Says where.' })];
  expect(views.map((view) => view.toolInfos({ strict: true }).length)).toEqual([1, 1]);
});
