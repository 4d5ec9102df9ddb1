// One index serves all catalogs, so a view that is made for one request has nothing to build.
import { type JsonSchema, listOf, mapSubschemas, propertiesOf } from '../../core/json-schema';
import type { ToolInfo } from '../../core/tool-info';
import { termsOf } from './terms';

/** A number for each part of a tool's definition. */
export interface ByField {
  name: number;
  description: number;
  parameters: number;
}

/** A tool in the index. It does not refer to its `ToolInfo`, which can therefore be collected. */
export interface Indexed {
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
export function index(tool: ToolInfo): Indexed {
  const known = indexed.get(tool);
  if (known) return known;
  const { counts, lengths } = count(tool);
  const entry = { terms: [...counts.keys()], lengths };
  for (const [term, times] of counts) {
    if (!postings.has(term)) postings.set(term, new Map());
    postings.get(term)!.set(entry, times);
  }
  indexed.set(tool, entry);
  whenCollected.register(tool, entry);
  return entry;
}

/** The tools that have a term, in any view. The caller must pick out its own. */
export const holdersOf = (term: string): ReadonlyMap<Indexed, ByField> | undefined =>
  postings.get(term);

function count({ name, title = '', description, parameters }: ToolInfo) {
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
