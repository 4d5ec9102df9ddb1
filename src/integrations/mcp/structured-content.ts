import { fromJsonSchema } from '@modelcontextprotocol/server';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import type { JsonSchema } from '../../core/json-schema';
import type { Limits } from '../../core/limits';
import type { ToolResult } from '../../core/tool-result';
import type { Tool } from '../../registry/tool';
import { render, toPlain } from '../../results';
import { tryParseJson } from '../try-parse-json';

// Middleware often redacts a result's text and leaves its `value` whole. So `structuredContent` is
// read back from the text, unless the text shows that nothing was taken out of it.

type OkResult = Extract<ToolResult, { status: 'ok' }>;

/** Beside `toModel`'s short text, a value may be as long as one that the journal keeps. */
const LONGEST_VALUE = 1_000_000;

const validators = new WeakMap<JsonSchema, ReturnType<typeof fromJsonSchema>>();

/** For a tool without an `outputSchema`: the object or array that its text spells, if any. */
export function undeclaredStructure({ value, text, content }: OkResult): object | undefined {
  const json = typeof value === 'object' && !content ? tryParseJson(text) : undefined;
  return typeof json === 'object' && json !== null ? json : undefined;
}

/** The result as JSON that matches `schema` and hides what its text hides, if there is such JSON. */
export async function declaredStructure(
  result: OkResult,
  tool: Tool,
  schema: JsonSchema,
  limits: Limits,
): Promise<unknown> {
  const readings = tool.toModel
    ? await besideShortForm(result, tool, limits)
    : fromWholeText(result, limits);
  for (const json of readings) {
    if (json !== undefined && (await matches(json, schema))) return json;
  }
  return undefined;
}

function fromWholeText({ value, text }: OkResult, limits: Limits): unknown[] {
  // Middleware never saw what was cut from the end of a long text, so that must not go out.
  if (text.includes(textOf(value, limits))) return plainWithin(value, limits.maxResultChars);
  if (typeof value === 'string') return [text];
  // JSON is written on one line, which may follow a note such as that of an approver's edit.
  return [tryParseJson(text), tryParseJson(text.slice(text.lastIndexOf('\n') + 1))];
}

/** A rewritten short form does not tell what would have to go from the value, so then none is sent. */
async function besideShortForm(
  { value, text }: OkResult,
  { toModel, checkOutput }: Tool,
  limits: Limits,
): Promise<unknown[]> {
  const agreesWithText = async (read: () => unknown) => {
    try {
      const short = textOf(toModel!(await read()), limits);
      // As whole lines, or a short "ok" would be found in "The token is hidden".
      return text === short || (short !== '' && `\n${text}\n`.includes(`\n${short}\n`));
    } catch {
      return false;
    }
  };
  // From a journal or a worker the value is JSON, and the output's check gives it its Dates back.
  const isIntact =
    (await agreesWithText(() => value)) ||
    (await agreesWithText(() => checkOutput!(value, limits)));
  return isIntact ? plainWithin(value, Math.max(limits.maxResultChars, LONGEST_VALUE)) : [];
}

function textOf(value: unknown, limits: Limits): string {
  const written = render(value, limits);
  return 'text' in written ? written.text : written.error;
}

function plainWithin(value: unknown, room: number): unknown[] {
  const plain = toPlain(value, room);
  const { length } = typeof plain === 'string' ? plain : (JSON.stringify(plain) ?? '');
  return length <= room ? [plain] : [];
}

/** With the validator that the official client uses. One for each schema, as two may share an `$id`. */
async function matches(json: unknown, schema: JsonSchema): Promise<boolean> {
  const validator = validators.get(schema) ?? fromJsonSchema(schema, new AjvJsonSchemaValidator());
  validators.set(schema, validator);
  return (await validator['~standard'].validate(json)).issues === undefined;
}
