import { isRecord, mapEntry, type ToolEntry, VIEW_TOOL, wrongArgument } from '../../extend';
import { defineTool, ToolInfo, ToolRegistry, type ToolResult } from '../../index';
import { rankByWords } from './rank-by-words';
import { type FoundTool, showHits } from './show-hits';

type Ranked = readonly (string | { readonly name: string })[];

/**
 * Gives the tools that fit a query, or their names, best first. A name that is not among `tools`
 * is dropped, so one index of embeddings can serve every view.
 */
export type Rank = (
  query: string,
  tools: readonly ToolInfo[],
  options: { limit: number; signal?: AbortSignal },
) => Ranked | PromiseLike<Ranked>;

/** Options of `searchTools`. */
export interface SearchOptions {
  /** The most tools that one search gives. Default: 5. */
  limit?: number;
  /**
   * Your own ranking, such as by embeddings. Default: by the words of each definition. That stems
   * English, and matches Chinese, Japanese, Korean and Thai by pairs of characters.
   */
  rank?: Rank;
  /** Passed on to `rank`. */
  signal?: AbortSignal;
}

/**
 * The tools that best fit a query, best first.
 *
 * @example await searchTools(registry, 'cancel an order', { limit: 5 })
 */
export async function searchTools(
  registry: ToolRegistry,
  query: string,
  options: SearchOptions = {},
): Promise<ToolInfo[]> {
  if (!(registry instanceof ToolRegistry)) {
    throw wrongArgument('searchTools() needs a registry, such as dispatcher.registry', registry);
  }
  if (typeof query !== 'string') throw wrongArgument('The query must be a string', query);
  checkSearchOptions(options);
  const { limit = 5, rank, signal } = options;
  if (!rank) {
    // Not `toolInfos()`: sorting the catalog takes longer than searching it.
    const tools = registry.list().map((entry) => entry.tool().info);
    return rankByWords(query, tools).slice(0, limit);
  }

  const ranked = await rank(query, registry.toolInfos(), { limit, signal });
  return [...new Set(namesIn(ranked))].flatMap((name) => registry.get(name) ?? []).slice(0, limit);
}

export function checkSearchOptions({ limit, rank }: SearchOptions): void {
  if (limit !== undefined && !(Number.isInteger(limit) && limit > 0)) {
    throw wrongArgument('"limit" must be a whole number above 0', limit);
  }
  if (rank !== undefined && typeof rank !== 'function') {
    throw wrongArgument('"rank" must be a function', rank);
  }
}

/** Throws for anything but tools or names. A list of scores would read as a search that found nothing. */
function namesIn(ranked: Ranked): string[] {
  const wrong = (given: unknown) => wrongArgument('"rank" must give tools or their names', given);
  if (!ranked?.map) throw wrong(ranked);
  return ranked.map((item) => {
    const name = typeof item === 'string' ? item : item?.name;
    if (typeof name !== 'string') throw wrong(item);
    return name;
  });
}

export const SEARCH_TOOLS = 'search_tools';
export const CALL_TOOL = 'call_tool';

/** Holds the catalog on `search_tools`' info. It is global, so that another copy of toolbind finds it. */
const CATALOG = Symbol.for('toolbind.search.catalog.1');

const PURPOSE =
  'Finds more tools. Many are available that are not listed here, so search before you decide ' +
  'that something cannot be done.';

const NOTHING_FOUND = 'No tool matches. Try other words for the action, or for what it acts on.';

/** All views share this declaration, so its schema is compiled once and not for each request. */
const declared = defineTool({
  name: SEARCH_TOOLS,
  description: `${PURPOSE} Use call_tool to call a tool that you have found.`,
  tags: [VIEW_TOOL],
  parallel: true,
  input: {
    type: 'object',
    properties: {
      query: {
        type: 'string',
        description: 'A few words for one task, such as "cancel order", or the names of tools.',
        maxLength: 2000,
      },
    },
    required: ['query'],
    additionalProperties: false,
  },
  run: (): FoundTool[] => [],
});

/** `search_tools` for one catalog. `room` is the most characters that its result may have. */
export function searchToolOver(
  catalog: ToolRegistry,
  options: SearchOptions,
  room: number,
): ToolEntry {
  return mapEntry(declared, (tool) => ({
    ...tool,
    info: Object.defineProperty(tool.info.clone(), CATALOG, { value: catalog }),
    toModel(value) {
      const found = value as FoundTool[];
      return found.length > 0 ? showHits(found, room) : NOTHING_FOUND;
    },
    async invoke(_service, args, { signal }, enter) {
      enter();
      const { query } = args as { query: string };
      const found = await searchTools(catalog, query, { ...options, signal });
      return found.map((info): FoundTool => info.clone().toJSON());
    },
  }));
}

/** `search_tools` for a model that calls what it finds directly. */
export const nativeSearchTool = () => new ToolInfo(SEARCH_TOOLS, PURPOSE, declared.info.parameters);

/** The tools that a search found. None if it failed, or if middleware answered in its place. */
export function foundIn(result: ToolResult): ToolInfo[] {
  const value = result.name === SEARCH_TOOLS && result.status === 'ok' ? result.value : undefined;
  if (!Array.isArray(value) || !value.every(isFoundTool)) return [];
  return value.map(
    ({ name, description, parameters }) => new ToolInfo(name, description, parameters),
  );
}

const isFoundTool = (item: unknown): item is FoundTool =>
  isRecord(item) &&
  typeof item.name === 'string' &&
  typeof item.description === 'string' &&
  isRecord(item.parameters);

/** The catalog that the `search_tools` among these tools searches. */
export function catalogOf(infos: readonly ToolInfo[]): ToolRegistry | undefined {
  const search = infos.find((info) => CATALOG in info);
  return search && (Reflect.get(search, CATALOG) as ToolRegistry);
}
