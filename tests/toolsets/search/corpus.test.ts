import { Dispatcher, formats, ToolInfo, ToolRegistry } from '../../../src/index';
import { searchTools, withSearch } from '../../../src/toolsets/search';
import { describeWithCorpus, readCorpus } from '../../support/corpus';

/** The tools under names that providers take, and each one's id by that name. */
function catalogOf(tools) {
  const registry = ToolRegistry.of();
  const ids = new Map();
  for (const { id, description, parameters } of tools) {
    let name = id.replace(/[^\w-]|^(?=\d)/g, '_').slice(0, 60);
    while (ids.has(name)) name += '_';
    ids.set(name, id);
    registry.register(new ToolInfo(name, description, parameters), () => 'ok');
  }
  return { registry, ids };
}

describeWithCorpus('search in public catalogs', () => {
  beforeAll(() => void jest.spyOn(process, 'emitWarning').mockImplementation(() => {}));
  afterAll(() => void jest.restoreAllMocks());

  it.each([
    ['bfcl', 90],
    ['metatool', 69],
  ])('has on %s a recall at 5 of at least %d', async (set, least) => {
    const tools = readCorpus('search/catalog.jsonl').filter((tool) => tool.set === set);
    const queries = readCorpus('search/queries.jsonl').filter((query) => query.set === set);
    const { registry, ids } = catalogOf(tools);
    let recall = 0;
    for (const { query, tools: wanted } of queries) {
      const found = (await searchTools(registry, query)).map(({ name }) => ids.get(name));
      recall += wanted.filter((id) => found.includes(id)).length / wanted.length;
    }
    expect((100 * recall) / queries.length).toBeGreaterThanOrEqual(least);
  });

  it('describes under 2% of 705 tools of MCP servers up front', () => {
    const { registry } = catalogOf(
      readCorpus('mcp-tools.jsonl').map(({ server, tool }) => ({
        id: `${server}_${tool.name}`,
        description: tool.description ?? '',
        parameters: tool.inputSchema,
      })),
    );
    const dispatcher = new Dispatcher({ registry });
    const size = (view) => JSON.stringify(view.describe(formats.openaiChat)).length;
    expect(registry.toolInfos()).toHaveLength(705);
    expect(size(withSearch(dispatcher))).toBeLessThan(0.02 * size(dispatcher));
  });
});
