import { ToolInfo, ToolRegistry } from 'toolbind';
import { searchTools } from 'toolbind/search';
import { namesOf, shop } from './shop';

function catalog(descriptions) {
  const registry = ToolRegistry.of();
  for (const [name, description] of Object.entries<string>(descriptions)) {
    registry.register(new ToolInfo(name, description), () => {});
  }
  return registry;
}
const find = async (...args: Parameters<typeof searchTools>) => namesOf(await searchTools(...args));

it.each([
  ['cancelling my orders', 'cancelOrder'],
  ['http status', 'getHTTPStatus'],
  ['github', 'star'],
  ['CAFE', 'menu'],
  ['北京的天气', 'forecast'],
  ['погода', 'pogoda'],
])('finds by %j only %s', async (query, name) => {
  const registry = catalog({
    cancelOrder: 'Stops a purchase.',
    getHTTPStatus: 'Probes a server.',
    star: 'Marks a GitHub repository.',
    menu: 'Lists what the café serves.',
    forecast: '查询某个城市的天气预报。',
    pogoda: 'Погода в городе.',
  });
  expect(await find(registry, query)).toEqual([name]);
});

it('finds nothing by no words, or by words that every sentence has', async () => {
  expect(await find(shop().registry, '')).toEqual([]);
  expect(await find(shop().registry, 'to the')).toEqual([]);
});

it('puts first the tool whose name is the query', async () => {
  const registry = catalog({ it: 'Does something else.', a: 'Is about nothing.' });
  expect(await find(registry, ' it ')).toEqual(['it']);
});

it('follows changes to the registry', async () => {
  const { registry } = shop();
  expect(await find(registry, 'money')).toEqual(['refund']);
  registry.register(new ToolInfo('charge', 'Takes money in.'), () => {}).unregister('refund');
  expect(await find(registry, 'money')).toEqual(['charge']);
});

it('ranks in a view as if the hidden tools did not exist', async () => {
  const shown = { one: 'Handles apples well.', two: 'Handles pears well.' };
  const registry = catalog({ ...shown, hidden: 'Handles apples too.' });
  expect(await find(registry, 'apples pears', { limit: 1 })).toEqual(['two']);
  expect(await find(registry.filter(/one|two/), 'apples pears')).toEqual(['one', 'two']);
});

it("takes from the user's ranking only tools of the registry, once each, up to the limit", async () => {
  const rank = jest.fn(async () => ['refund', { name: 'findOrder' }, 'findOrder', 'cancelOrder']);
  const registry = shop().registry.filter(/Order/);
  expect(await find(registry, 'q', { rank })).toEqual(['findOrder', 'cancelOrder']);
  expect(await find(registry, 'q', { rank, limit: 1 })).toEqual(['findOrder']);
  expect(rank).toHaveBeenLastCalledWith('q', registry.toolInfos(), { limit: 1 });
});

it.each([{ limit: 0 }, { rank: 1 }, { rank: () => [0.9] }, { rank() {} }])(
  'refuses the options %p',
  (options) => expect(find(shop().registry, 'q', options as never)).rejects.toThrow(/must/),
);
