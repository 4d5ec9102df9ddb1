import { fromJsonSchema } from '@modelcontextprotocol/server';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import type { JsonSchema } from '../../core/json-schema';
import type { Limits } from '../../core/limits';
import type { ToolResult } from '../../core/tool-result';
import type { Tool } from '../../registry/tool';
import { render, toPlain } from '../../results';

// Middleware often redacts a result's text and leaves its `value` whole. So `structuredContent` is
// read back from the text, unless the text shows that nothing was taken out of it.

type OkResult = Extract<ToolResult, { status: 'ok' }>;

/** Beside `toModel`'s short text, a value may be as long as one that the journal keeps. */
const LONGEST_VALUE = 1_000_000;

const validators = new WeakMap<JsonSchema, ReturnType<typeof fromJsonSchema>>();

/** For a tool without an `outputSchema`: the object or array that its text spells, if any. */
export function undeclaredStructure({ value, text, content }: OkResult): object | undefined {
  const json = typeof value === 'object' && !content ? parsed(text) : undefined;
  return typeof json === 'object' && json !== null ? json : undefined;
}

/** The result as JSON that matches `schema` and hides what its text hides, if there is such JSON. */
export async function declaredStructure(
  result: OkResult,
  tool: Tool,
  schema: JsonSchema,
  limits: Limits,
): Promise<unknown> {
  for (const json of readingsOf(result, tool, limits)) {
    if (json !== undefined && (await matches(json, schema))) return json;
  }
  return undefined;
}

function readingsOf({ value, text }: OkResult, { toModel }: Tool, limits: Limits): unknown[] {
  const written = render(toModel ? toModel(value) : value, limits);
  if ('text' in written && text.includes(written.text)) {
    // Without `toModel`, middleware never saw what was cut from the end of the text.
    const room = Math.max(limits.maxResultChars, toModel ? LONGEST_VALUE : 0);
    const plain = toPlain(value, room);
    const length = typeof plain === 'string' ? plain.length : (JSON.stringify(plain) ?? '').length;
    return length <= room ? [plain] : [];
  }
  // A rewritten short form does not tell what would have to go from the whole value.
  if (toModel) return [];
  if (typeof value === 'string') return [text];
  // JSON is written on one line, which may follow a note such as that of an approver's edit.
  return [parsed(text), parsed(text.slice(text.lastIndexOf('\n') + 1))];
}

/** With the validator that the official client uses. One for each schema, as two may share an `$id`. */
async function matches(json: unknown, schema: JsonSchema): Promise<boolean> {
  const validator = validators.get(schema) ?? fromJsonSchema(schema, new AjvJsonSchemaValidator());
  validators.set(schema, validator);
  return (await validator['~standard'].validate(json)).issues === undefined;
}

/** Text that was cut, or that a `toString` wrote, is not JSON. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
