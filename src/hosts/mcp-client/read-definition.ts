import { checkUntrustedSchema, excerpt, isRecord, mapSubschemas, propertiesOf } from '../../extend';
import { formats, type JsonSchema, type ToolHints, ToolInfo } from '../../index';
import { type Renames, withPlainNames } from './parameter-names';

const LONGEST_DESCRIPTION = 10_000;
const LONGEST_TITLE = 200;
const COMPOSING = ['$ref', '$dynamicRef', '$recursiveRef', 'allOf', 'anyOf', 'oneOf'];

/** Control, direction and tag characters. A model reads them, and the person who approves cannot. */
const HIDDEN = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;

/** The parts of a server's tool that toolbind uses. */
export interface Definition {
  name: string;
  description: string;
  title: string | undefined;
  /** As the server has it. */
  inputSchema: JsonSchema;
  /** As the model is shown it, and what was renamed for that. */
  parameters: { schema: JsonSchema; renames: Renames };
  outputSchema: JsonSchema | undefined;
  isReadOnly: boolean;
  hints: ToolHints;
}

/** Throws the reason why the tool cannot be used. */
export function readDefinition(name: string, listed: Record<string, unknown>): Definition {
  const annotations = isRecord(listed.annotations) ? listed.annotations : {};
  const hint = (value: unknown) => (typeof value === 'boolean' ? value : undefined);
  if (isRecord(listed.execution) && listed.execution.taskSupport === 'required') {
    throw new Error('it runs only as a task, which toolbind does not start');
  }
  const inputSchema = readInput(listed.inputSchema);
  return {
    name,
    description: readText(listed.description, LONGEST_DESCRIPTION) ?? '',
    title: readText(listed.title ?? annotations.title, LONGEST_TITLE),
    inputSchema,
    parameters: withPlainNames(inputSchema),
    outputSchema: readOutput(listed.outputSchema),
    isReadOnly: annotations.readOnlyHint === true,
    hints: {
      destructive: hint(annotations.destructiveHint),
      idempotent: hint(annotations.idempotentHint),
      openWorld: hint(annotations.openWorldHint),
    },
  };
}

function readText(text: unknown, length: number): string | undefined {
  if (typeof text !== 'string') return undefined;
  return excerpt(text, length).replace(HIDDEN, '').toWellFormed();
}

function readInput(given: unknown): JsonSchema {
  if (!isRecord(given) || (given.type ?? 'object') !== 'object') {
    throw new Error('its inputSchema is not the schema of an object');
  }
  if (!Array.isArray(given.required ?? [])) throw new Error('its "required" is not a list');
  const schema = { ...given, type: 'object' };
  checkUntrustedSchema(schema);
  checkHeaders(schema, 'root', new Set());
  // A composed root is described once now. If it does not flatten, `describe` would throw for all tools.
  const isComposed = COMPOSING.some((keyword) => keyword in schema);
  if (isComposed) formats.openaiChat.describe([new ToolInfo('it', '', schema)]);
  return schema;
}

const HEADER_NAME = /^[!#$%&'*+.^`|~\w-]+$/;
const HEADER_TYPES: unknown[] = ['string', 'integer', 'boolean'];

/** Throws for an `x-mcp-header` that could not be sent, as the protocol demands of a client. */
function checkHeaders(
  schema: JsonSchema,
  place: 'root' | 'property' | 'elsewhere',
  seen: Set<string>,
): JsonSchema {
  const header = schema['x-mcp-header'];
  if (header !== undefined) {
    const isName =
      typeof header === 'string' && HEADER_NAME.test(header) && !seen.has(header.toLowerCase());
    if (!isName || place !== 'property' || !HEADER_TYPES.includes(schema.type)) {
      throw new Error(
        `its x-mcp-header ${JSON.stringify(header)} is invalid, repeated or out of place`,
      );
    }
    seen.add(header.toLowerCase());
  }
  const properties = new Set(place === 'elsewhere' ? [] : Object.values(propertiesOf(schema)));
  return mapSubschemas(schema, (inner) =>
    checkHeaders(inner, properties.has(inner) ? 'property' : 'elsewhere', seen),
  );
}

/** A bad output schema is dropped and the tool kept, since it only describes the result. */
function readOutput(given: unknown): JsonSchema | undefined {
  if (!isRecord(given)) return undefined;
  try {
    checkUntrustedSchema(given);
    return given;
  } catch {
    return undefined;
  }
}
