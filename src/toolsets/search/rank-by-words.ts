// BM25F: Robertson and Zaragoza, "The Probabilistic Relevance Framework: BM25 and Beyond" (2009).
import { listOf, mapSubschemas, propertiesOf } from '../../extend';
import type { JsonSchema, ToolInfo } from '../../index';
import { termsOf } from './terms';

/** A number for each part of a tool's definition. */
interface ByField {
  name: number;
  description: number;
  parameters: number;
}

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
 * The tools that share a word with the query, best first. Those that it names lead.
 * All statistics are taken from `tools`, so a tool that is not among them has no effect.
 */
export function rankByWords(query: string, tools: readonly ToolInfo[]): ToolInfo[] {
  const named = namesIn(query, tools);
  const candidates = new Map<Indexed, Candidate>();
  for (const tool of tools) {
    const entry = index(tool);
    candidates.set(entry, {
      tool,
      lengths: entry.lengths,
      score: named.includes(tool.name) ? Infinity : 0,
    });
  }
  const all = [...candidates.values()];
  const average = averageLengths(all);

  for (const term of new Set(termsOf(query))) {
    const matches: { candidate: Candidate; count: ByField }[] = [];
    // The index has the tools of all views, so only this one's are picked out.
    postings.get(term)?.forEach((count, entry) => {
      const candidate = candidates.get(entry);
      if (candidate) matches.push({ candidate, count });
    });
    const rarity = Math.log(1 + (all.length - matches.length + 0.5) / (matches.length + 0.5));
    for (const { candidate, count } of matches) {
      const frequency = frequencyOf(count, candidate.lengths, average);
      candidate.score += (rarity * frequency) / (SATURATION + frequency);
    }
  }

  const tieBreak = ({ name: a }: ToolInfo, { name: b }: ToolInfo) =>
    named.indexOf(a) - named.indexOf(b) || (a < b ? -1 : 1);
  return all
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || tieBreak(a.tool, b.tool))
    .map(({ tool }) => tool);
}

/** Matches a word such as `get_order` or `getOrder`, which can only be meant as a name. */
const IDENTIFIER = /_|[a-z][A-Z]/;

/** The words of a query that may be tools' names. A plain word counts only in a list of names. */
function namesIn(query: string, tools: readonly ToolInfo[]): string[] {
  const words = query.split(/[\s,;:"'`()]+/).filter(Boolean);
  const isList = words.every((word) => tools.some(({ name }) => name === word));
  return isList ? words : words.filter((word) => IDENTIFIER.test(word));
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

// One index serves all catalogs, so a view that is made for one request has nothing to build.

/** A tool in the index. It does not refer to its `ToolInfo`, which can therefore be collected. */
interface Indexed {
  readonly terms: readonly string[];
  readonly lengths: ByField;
}

const indexed = new WeakMap<ToolInfo, Indexed>();
/** By term, the tools that have it, and how often. */
const postings = new Map<string, Map<Indexed, ByField>>();

const whenCollected = new FinalizationRegistry((entry: Indexed) => {
  for (const term of entry.terms) {
    const holders = postings.get(term)!;
    holders.delete(entry);
    if (holders.size === 0) postings.delete(term);
  }
});

/** Puts a tool into the index, unless it is there already. */
function index(tool: ToolInfo): Indexed {
  const known = indexed.get(tool);
  if (known) return known;
  const { counts, lengths } = countTerms(tool);
  const entry = { terms: [...counts.keys()], lengths };
  for (const [term, times] of counts) {
    if (!postings.has(term)) postings.set(term, new Map());
    postings.get(term)!.set(entry, times);
  }
  indexed.set(tool, entry);
  whenCollected.register(tool, entry);
  return entry;
}

function countTerms({ name, title = '', description, parameters }: ToolInfo) {
  const counts = new Map<string, ByField>();
  function add(field: keyof ByField, texts: readonly string[]): number {
    const terms = termsOf(texts.join(' '));
    for (const term of terms) {
      if (!counts.has(term)) counts.set(term, { name: 0, description: 0, parameters: 0 });
      counts.get(term)![field]++;
    }
    return terms.length;
  }
  const lengths = {
    name: add('name', [name]),
    description: add('description', [title, description]),
    parameters: add('parameters', textsIn(parameters)),
  };
  return { counts, lengths };
}

/** The names, descriptions and allowed values of parameters, at any depth. */
function textsIn(root: JsonSchema): string[] {
  const texts: unknown[][] = [];
  function visit(schema: JsonSchema): JsonSchema {
    texts.push(Object.keys(propertiesOf(schema)), listOf(schema.enum));
    texts.push([schema.description, schema.const]);
    return mapSubschemas(schema, visit);
  }
  visit(root);
  return texts.flat().filter((text) => typeof text === 'string');
}
