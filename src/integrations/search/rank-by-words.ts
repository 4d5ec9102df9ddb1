// BM25F: Robertson and Zaragoza, "The Probabilistic Relevance Framework: BM25 and Beyond" (2009).
import type { ToolInfo } from '../../core/tool-info';
import { termsOf } from './terms';
import { type ByField, type ToolTerms, toolTermsOf } from './tool-terms';

const WEIGHTS: ByField = { name: 2, description: 1, parameters: 0.4 };
const FIELDS = ['name', 'description', 'parameters'] as const;
/** BM25's k1: how soon a term's repeats stop counting. */
const SATURATION = 1.2;
/** BM25's b: how much less a term counts in a long text. */
const LENGTH_PENALTY = 0.75;

/**
 * The tools that share a word with the query, best first. A tool whose name is the query leads.
 * All statistics are taken from `tools`, so a tool that is not among them has no effect.
 */
export function rankByWords(query: string, tools: readonly ToolInfo[]): ToolInfo[] {
  const documents = tools.map(toolTermsOf);
  const average = averageLengths(documents);
  const scores = new Map<ToolInfo, number>();

  for (const term of new Set(termsOf(query))) {
    const matches: number[] = [];
    documents.forEach(({ counts }, index) => counts.has(term) && matches.push(index));
    const rarity = Math.log(1 + (tools.length - matches.length + 0.5) / (matches.length + 0.5));
    for (const index of matches) {
      const frequency = frequencyOf(term, documents[index]!, average);
      const score = (rarity * frequency) / (SATURATION + frequency);
      scores.set(tools[index]!, (scores.get(tools[index]!) ?? 0) + score);
    }
  }

  const wanted = query.trim();
  const named = tools.find(({ name }) => name === wanted);
  if (named) scores.set(named, Number.MAX_VALUE);
  return [...scores]
    .sort(([a, scoreOfA], [b, scoreOfB]) => scoreOfB - scoreOfA || (a.name < b.name ? -1 : 1))
    .map(([tool]) => tool);
}

function averageLengths(documents: readonly ToolTerms[]): ByField {
  const average = (field: keyof ByField) =>
    documents.reduce((sum, { lengths }) => sum + lengths[field], 0) / documents.length;
  return {
    name: average('name'),
    description: average('description'),
    parameters: average('parameters'),
  };
}

/** How often a tool has a term, weighted by field and corrected for each field's length. */
function frequencyOf(term: string, { counts, lengths }: ToolTerms, average: ByField): number {
  const count = counts.get(term)!;
  let frequency = 0;
  for (const field of FIELDS) {
    if (count[field] === 0) continue;
    const length = 1 - LENGTH_PENALTY + (LENGTH_PENALTY * lengths[field]) / average[field];
    frequency += (WEIGHTS[field] * count[field]) / length;
  }
  return frequency;
}
