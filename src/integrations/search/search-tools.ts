import type { ToolInfo } from '../../core/tool-info';
import { wrongArgument } from '../../core/wrong-argument';
import { ToolRegistry } from '../../index';
import { rankByWords } from './rank-by-words';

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

export interface SearchOptions {
  /** The most tools that one search gives. Default: 5. */
  limit?: number;
  /** Your own ranking, such as by embeddings. Default: by the words of each definition. */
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
    const tools = registry.source.entries().map((entry) => entry.tool().info);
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

/** A list of scores would otherwise read as a search that found nothing. */
function namesIn(ranked: Ranked): string[] {
  const wrong = (given: unknown) => wrongArgument('"rank" must give tools or their names', given);
  if (!ranked?.map) throw wrong(ranked);
  return ranked.map((item) => {
    const name = typeof item === 'string' ? item : item?.name;
    if (typeof name !== 'string') throw wrong(item);
    return name;
  });
}
