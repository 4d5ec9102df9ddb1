import { type JsonSchema, mapSubschemas } from '../../core/json-schema';
import { listOf, propertiesOf } from '../../core/schema-shape';
import type { ToolInfo } from '../../core/tool-info';
import { termsOf } from './terms';

/** A number for each part of a tool's definition. */
export interface ByField {
  name: number;
  description: number;
  parameters: number;
}

/** The terms of one tool's definition. */
export interface ToolTerms {
  readonly counts: ReadonlyMap<string, ByField>;
  readonly lengths: ByField;
}

/** By tool and not by catalog, so that a view made for one request has nothing to build. */
const known = new WeakMap<ToolInfo, ToolTerms>();

export function toolTermsOf(tool: ToolInfo): ToolTerms {
  let terms = known.get(tool);
  if (!terms) known.set(tool, (terms = count(tool)));
  return terms;
}

function count({ name, title = '', description, parameters }: ToolInfo): ToolTerms {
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
