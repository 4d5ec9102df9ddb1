import {
  type CallToolResult,
  fromJsonSchema,
  type Tool as McpTool,
} from '@modelcontextprotocol/server';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import { ToolDefinitionError } from '../../core/errors';
import type { Limits } from '../../core/limits';
import type { ContentPart } from '../../core/tool-content';
import { ExecutionMode, type JsonSchema } from '../../core/tool-info';
import type { ToolResult } from '../../core/tool-result';
import type { Dispatcher } from '../../index';
import { readImage, resultText } from '../../extend';
import { isRecord } from '../../json/json-schema';
import { tryParseJson } from '../../json/parse';
import type { Tool } from '../../registry/tool';
import { render, toPlain } from '../../results';

/** A tool as `tools/list` gives it. */
export function describeTool(tool: Tool, wholeValues: boolean): McpTool {
  const { name, title, description, parameters, executionMode, hints = {} } = tool.info;
  const output = outputSchemaOf(tool, wholeValues);
  return {
    name,
    title,
    description,
    inputSchema: { ...withObjectProperties(parameters), type: 'object' },
    outputSchema: output && withObjectProperties(output),
    annotations: {
      readOnlyHint: executionMode === ExecutionMode.Parallel,
      destructiveHint: hints.destructive,
      idempotentHint: hints.idempotent,
      openWorldHint: hints.openWorld,
    },
  };
}

/**
 * A client rejects a result that departs from `outputSchema`, so only a checked one is sent. A tool
 * that sends just the short form of `toModel` has none.
 */
export function outputSchemaOf(tool: Tool, wholeValues: boolean): JsonSchema | undefined {
  return tool.checkOutput && (wholeValues || !tool.toModel) ? tool.info.output : undefined;
}

/** Writes boolean property schemas as objects. Clients on SDK 1 drop the whole list over one. */
function withObjectProperties(schema: JsonSchema): JsonSchema {
  if (!isRecord(schema.properties)) return schema;
  const properties = Object.entries(schema.properties).map(([key, property]): [string, unknown] => {
    if (typeof property !== 'boolean') return [key, property];
    return [key, property ? {} : { not: {} }];
  });
  return { ...schema, properties: Object.fromEntries(properties) };
}

const TEXT_ONLY = 'The tool ran and succeeded, but its result can be given only as this text:';

/** A result as MCP writes it. `schema` is the tool's `outputSchema`. */
export async function writeResult(
  result: ToolResult,
  tool: Tool | undefined,
  schema: JsonSchema | undefined,
  view: Dispatcher,
): Promise<CallToolResult> {
  const text = [{ type: 'text' as const, text: resultText(result) }];
  if (result.status !== 'ok') {
    if (result.ran === 'unknown') return errorResult(text, 'unknown');
    return errorResult(text, result.retryable && !result.ran ? 'retryable' : undefined);
  }
  const content = result.content?.length ? result.content.map(withTrueLabel) : text;
  if (!tool || !schema) return { content, structuredContent: undeclaredStructure(result) };

  try {
    const structuredContent = await declaredStructure(result, tool, schema, view.limits);
    if (structuredContent !== undefined) return { content, structuredContent };
    throw new ToolDefinitionError(
      `"${result.name}" ran, but has no structuredContent that matches its output. The result is ` +
        'too long, or @Exclude or middleware took out what the output requires, or middleware ' +
        'changed the text from toModel and not the value.',
    );
  } catch (error) {
    view.reportError(error, { name: result.name });
    // Only an error may lack `structuredContent`. A client would discard any other such result.
    return errorResult([{ type: 'text', text: TEXT_ONLY }, ...content], 'succeeded');
  }
}

/** MCP has only `isError`. So `_meta` says where that does not mean a final failure, for `mcpTools`. */
function errorResult(
  content: CallToolResult['content'],
  outcome?: 'unknown' | 'retryable' | 'succeeded',
): CallToolResult {
  return { content, isError: true, ...(outcome && { _meta: { 'toolbind/outcome': outcome } }) };
}

/** Gives an image the type that its bytes show, since a client passes the label on to its provider. */
function withTrueLabel(part: ContentPart): ContentPart {
  const image = part.type === 'image' && readImage(Buffer.from(part.data, 'base64'));
  return image ? { ...part, mimeType: image.mimeType } : part;
}

// Middleware often redacts a result's text and leaves its `value` whole. So `structuredContent` is
// read back from the text, unless the text shows that nothing was taken out of it.

type OkResult = Extract<ToolResult, { status: 'ok' }>;

/** Beside `toModel`'s short text, a value may be as long as one that the journal keeps. */
const LONGEST_VALUE = 1_000_000;

const validators = new WeakMap<JsonSchema, ReturnType<typeof fromJsonSchema>>();

/** For a tool without an `outputSchema`: the object or array that its text spells, if any. */
function undeclaredStructure({ value, text, content }: OkResult): object | undefined {
  const json = typeof value === 'object' && !content ? tryParseJson(text) : undefined;
  return typeof json === 'object' && json !== null ? json : undefined;
}

/** The result as JSON that matches `schema` and hides what its text hides, if there is such JSON. */
async function declaredStructure(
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

/** What might be the JSON of a result whose text is its whole value, best first. */
function fromWholeText({ value, text }: OkResult, limits: Limits): unknown[] {
  // An untouched value goes out only if it fits: middleware never saw what was cut from its text.
  if (text.includes(textOf(value, limits))) return plainWithin(value, limits.maxResultChars);
  if (typeof value === 'string') return [text];
  // JSON is written on one line, which may follow a note such as that of an approver's edit.
  return [tryParseJson(text), tryParseJson(text.slice(text.lastIndexOf('\n') + 1))];
}

/**
 * The whole value of a tool with `toModel`, if the text is still its short form. A rewritten text does
 * not tell what would have to go from the value.
 */
async function besideShortForm(
  { value, text }: OkResult,
  { toModel, checkOutput }: Tool,
  limits: Limits,
): Promise<unknown[]> {
  const agreesWithText = async (read: () => unknown) => {
    try {
      const short = textOf(toModel!(await read()), limits);
      // Whole lines are compared, or a short "ok" would be found in "The token is hidden".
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

/** Validates as the official client does. Each schema has its own Ajv, as two may share an `$id`. */
async function matches(json: unknown, schema: JsonSchema): Promise<boolean> {
  const validator = validators.get(schema) ?? fromJsonSchema(schema, new AjvJsonSchemaValidator());
  validators.set(schema, validator);
  return (await validator['~standard'].validate(json)).issues === undefined;
}
