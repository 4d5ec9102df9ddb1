import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateText, jsonSchema, type ToolSet, toolSearch } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { Dispatcher, type JsonSchema, ToolInfo, ToolRegistry } from 'toolbind';
import { searchTools, withSearch } from 'toolbind/search';
import { cpuTime, interleaved, printTable } from './measure';

type Entry = { set: string; id: string; description: string; parameters: JsonSchema };
type Query = { set: string; query: string; tools: string[] };
/** Gives, for each query, the names of the five best tools. */
type Search = (queries: readonly string[]) => Promise<string[][]>;

export async function search(): Promise<void> {
  const folder = process.env.TOOLBIND_CORPUS;
  if (!folder)
    return console.log('\nSearch is skipped: set TOOLBIND_CORPUS to the public test data.');
  const rows = [];
  for (const set of ['bfcl', 'metatool']) {
    const tools = byValidName(linesOf<Entry>(folder, 'catalog', set));
    const queries = linesOf<Query>(folder, 'queries', set);
    const texts = queries.map(({ query }) => query);
    for (const [name, contestant] of Object.entries(CONTESTANTS)) {
      const find = contestant(tools);
      const found = await find(texts);
      const hits = queries.map(({ tools: wanted }, index) => {
        const ids = found[index]!.map((tool) => tools.get(tool)!.id);
        return wanted.filter((id) => ids.includes(id)).length / wanted.length;
      });
      const recall = (100 * hits.reduce((sum, hit) => sum + hit)) / hits.length;
      const [ms] = await interleaved(3, [() => cpuTime(() => find(texts))]);
      const time = `${(ms! / texts.length).toFixed(2)} ms`;
      rows.push([`${set}, ${tools.size} tools`, name, recall.toFixed(1), time]);
    }
  }
  printTable('Tool search', [['Catalog', '', 'Recall@5', 'One query'], ...rows]);
}

const CONTESTANTS: Record<string, (tools: Map<string, Entry>) => Search> = {
  searchTools(tools) {
    const registry = registryOf(tools);
    return eachQuery((query) => searchTools(registry, query));
  },

  'search_tools, in a new view for each query'(tools) {
    const dispatcher = withSearch(new Dispatcher({ registry: registryOf(tools) }));
    return eachQuery(async (query) => {
      const call = { name: 'search_tools', arguments: { query: query.slice(0, 2000) } };
      const [result] = await dispatcher.filter(() => true).dispatch([call]);
      if (result?.status !== 'ok') throw new Error(result?.text);
      return result.value as { name: string }[];
    });
  },

  // It runs only inside a generation, so one scripted reply makes all the searches.
  "The AI SDK's toolSearch"(catalog) {
    const tools: ToolSet = { search: toolSearch() };
    for (const [name, { description, parameters }] of catalog) {
      tools[name] = { description, inputSchema: jsonSchema(parameters), deferLoading: true };
    }
    return async (queries) => {
      const { toolResults } = await generateText({ model: searching(queries), tools, prompt: '?' });
      return toolResults.map(({ output }) => namesOf((output as { tools: Named[] }).tools));
    };
  },
};

type Named = { name: string };
const namesOf = (tools: Named[]) => tools.map(({ name }) => name);

function eachQuery(find: (query: string) => Promise<Named[]>): Search {
  return async (queries) => {
    const found = [];
    for (const query of queries) found.push(namesOf(await find(query)));
    return found;
  };
}

function searching(queries: readonly string[]) {
  return new MockLanguageModelV4({
    doGenerate: {
      content: queries.map((query, index) => ({
        type: 'tool-call',
        toolCallId: `call_${index}`,
        toolName: 'search',
        input: JSON.stringify({ query }),
      })),
      finishReason: { unified: 'tool-calls', raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    },
  });
}

function linesOf<Line extends { set: string }>(folder: string, file: string, set: string): Line[] {
  const lines = readFileSync(join(folder, `search/${file}.jsonl`), 'utf8')
    .trim()
    .split('\n');
  return lines.map((line) => JSON.parse(line) as Line).filter((line) => line.set === set);
}

function byValidName(entries: readonly Entry[]): Map<string, Entry> {
  const named = new Map<string, Entry>();
  for (const entry of entries) {
    let name = entry.id.replace(/[^\w-]|^(?=\d)/g, '_').slice(0, 60);
    while (named.has(name) || name === 'search') name += '_';
    named.set(name, entry);
  }
  return named;
}

function registryOf(tools: Map<string, Entry>): ToolRegistry {
  const registry = ToolRegistry.of();
  for (const [name, { description, parameters }] of tools) {
    registry.register(new ToolInfo(name, description, parameters), () => 'ok');
  }
  return registry;
}
