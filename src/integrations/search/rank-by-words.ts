// BM25F: Robertson and Zaragoza, "The Probabilistic Relevance Framework: BM25 and Beyond" (2009).
import type { ToolInfo } from '../../core/tool-info';
import { type ByField, holdersOf, index, type Indexed } from './term-index';
import { termsOf } from './terms';

const WEIGHTS: ByField = { name: 2, description: 1, parameters: 0.4 };
/** BM25's k1: how soon a term's repeats stop counting. */
const SATURATION = 1.2;
/** BM25's b: how much less a term counts in a long text. */
const LENGTH_PENALTY = 0.75;

interface Candidate {
  readonly tool: ToolInfo;
  readonly lengths: ByField;
  score: number;
}

/**
 * The tools that share a word with the query, best first. A tool whose name is the query leads.
 * All statistics are taken from `tools`, so a tool that is not among them has no effect.
 */
export function rankByWords(query: string, tools: readonly ToolInfo[]): ToolInfo[] {
  const wanted = query.trim();
  const candidates = new Map<Indexed, Candidate>();
  for (const tool of tools) {
    const entry = index(tool);
    candidates.set(entry, {
      tool,
      lengths: entry.lengths,
      score: tool.name === wanted ? Infinity : 0,
    });
  }
  const all = [...candidates.values()];
  const average = averageLengths(all);

  for (const term of new Set(termsOf(query))) {
    const matches: { candidate: Candidate; count: ByField }[] = [];
    holdersOf(term)?.forEach((count, entry) => {
      const candidate = candidates.get(entry);
      if (candidate) matches.push({ candidate, count });
    });
    const rarity = Math.log(1 + (all.length - matches.length + 0.5) / (matches.length + 0.5));
    for (const { candidate, count } of matches) {
      const frequency = frequencyOf(count, candidate.lengths, average);
      candidate.score += (rarity * frequency) / (SATURATION + frequency);
    }
  }

  return all
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || (a.tool.name < b.tool.name ? -1 : 1))
    .map(({ tool }) => tool);
}

function averageLengths(candidates: readonly Candidate[]): ByField {
  const average = { name: 0, description: 0, parameters: 0 };
  for (const { lengths } of candidates) {
    average.name += lengths.name / candidates.length;
    average.description += lengths.description / candidates.length;
    average.parameters += lengths.parameters / candidates.length;
  }
  return average;
}

/** How often a tool has a term, weighted by field and corrected for each field's length. */
function frequencyOf(count: ByField, lengths: ByField, average: ByField): number {
  return (
    WEIGHTS.name * corrected(count.name, lengths.name, average.name) +
    WEIGHTS.description * corrected(count.description, lengths.description, average.description) +
    WEIGHTS.parameters * corrected(count.parameters, lengths.parameters, average.parameters)
  );
}

const corrected = (count: number, length: number, average: number) =>
  count === 0 ? 0 : count / (1 - LENGTH_PENALTY + (LENGTH_PENALTY * length) / average);
