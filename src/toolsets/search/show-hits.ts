import { excerpt, isRecord, listOf, mapSubschemas, propertiesOf } from '../../extend';
import type { JsonSchema, ToolInfo } from '../../index';

/** One item in the result of `search_tools`. */
export type FoundTool = ReturnType<ToolInfo['toJSON']>;

const NOTE = 'Shortened to fit. A call with wrong arguments is told what to correct.';
const LONGEST_ENUM = 20;

/** The shorter forms of a hit, from the longest. */
const FORMS: ((tool: FoundTool) => object)[] = [
  (tool) => shortened(tool, 1000, withoutProse(tool.parameters)),
  (tool) => shortened(tool, 300, outlineOf(tool.parameters)),
  (tool) => shortened(tool, 100),
  ({ name }) => ({ name }),
];

/**
 * The hits as JSON of at most `room` characters, so that a huge one cannot push the others out of
 * the result. Each has an equal share, and what a small one leaves over goes to the larger ones.
 */
export function showHits(hits: readonly FoundTool[], room: number): string {
  const texts = hits.map((hit) => JSON.stringify(hit));
  const smallestFirst = [...texts.keys()].sort((a, b) => texts[a]!.length - texts[b]!.length);
  let left = room - hits.length - 1;
  for (const [done, index] of smallestFirst.entries()) {
    const share = left / (hits.length - done);
    for (const form of FORMS) {
      if (texts[index]!.length > share) texts[index] = JSON.stringify(form(hits[index]!));
    }
    left -= texts[index]!.length;
  }
  return `[${texts.join(',')}]`;
}

function shortened({ name, description }: FoundTool, length: number, parameters?: JsonSchema) {
  return { name, description: excerpt(description, length), parameters, note: NOTE };
}

function withoutProse(schema: JsonSchema): JsonSchema {
  const { description, title, examples, ...rules } = schema;
  if (listOf(rules.enum).length > LONGEST_ENUM) {
    rules.examples = listOf(rules.enum).slice(0, LONGEST_ENUM);
    delete rules.enum;
  }
  return mapSubschemas(rules, withoutProse);
}

/** The names and types of the parameters, and which are required. */
function outlineOf(schema: JsonSchema): JsonSchema {
  const properties = Object.entries(propertiesOf(schema)).map(
    ([key, property]) => [key, { type: isRecord(property) ? property.type : undefined }] as const,
  );
  return { type: 'object', properties: Object.fromEntries(properties), required: schema.required };
}
