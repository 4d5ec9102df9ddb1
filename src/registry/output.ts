import { randomUUID } from 'node:crypto';
import type { Class } from '../../decorators/options';
import { Refusal, ToolDefinitionError } from '../core/errors';
import { ToolContent } from '../core/tool-content';
import { isLibrarySchema, type JsonSchema } from '../core/tool-info';
import { isRecord } from '../json/json-schema';
import type { Target } from '../metadata/class-transformer';
import { toPlain } from '../results';
import { jsonSchemaOutput, type OutputType, standardOutput } from '../schema/output';
import { toJsonSchema } from '../schema/to-json-schema';
import { unusableSchema } from './mistakes';
import type { Tool } from './tool';
import { isDtoClass } from './types/named-type';
import { outgoingType } from './types/outgoing-type';

/** The most characters of JSON that a result may have before its undeclared properties go. */
const LARGEST_RESULT = 10_000_000;

/** A tool's `output` option: the schema of what goes out, and the check that keeps it true. */
export function readOutput(
  output: unknown,
  origin: string,
): { schema: JsonSchema; checkOutput: Tool['checkOutput'] } {
  const where = `${origin}, output`;
  const item: unknown = Array.isArray(output) && output.length === 1 ? output[0] : output;
  const dto = isDtoClass(item) ? item : undefined;
  try {
    const { schema, check } = dto ? dtoOutput(dto, item !== output, where) : schemaOutput(output);
    return {
      schema,
      checkOutput: (value, limits) => checked(value, dto, (json) => check(json, limits)),
    };
  } catch (error) {
    if (error instanceof ToolDefinitionError) throw error;
    throw unusableSchema({ where }, error);
  }
}

function dtoOutput(dto: Class, isList: boolean, where: string): OutputType {
  const type = outgoingType(dto, where);
  return jsonSchemaOutput(toJsonSchema(isList ? { kind: 'array', items: type } : type));
}

function schemaOutput(output: unknown): OutputType {
  if (isLibrarySchema(output)) return standardOutput(output, (value) => jsonOf(value));
  if (isRecord(output)) return jsonSchemaOutput(structuredClone(output));
  throw new Error('it is not a Standard Schema, a DTO class, [Dto] or a JSON Schema');
}

/**
 * What may be a hidden value gives way to a mark, since the check may well leave that place out.
 * If the mark is still there after it, the result is withheld.
 */
function checked(value: unknown, dto: Class | undefined, check: (json: unknown) => unknown) {
  const doubts = new Map<string, Error>();
  const json = jsonOf(value, dto, (problem) => {
    const mark = `[withheld ${randomUUID()}]`;
    doubts.set(mark, problem);
    return mark;
  });
  if (doubts.size === 0) return check(json);
  return (async () => {
    const left = await check(json);
    const marks = JSON.stringify(jsonOf(left))?.match(/\[withheld [\da-f-]{36}\]/g) ?? [];
    for (const mark of marks) if (doubts.has(mark)) throw doubts.get(mark)!;
    return left;
  })();
}

/** A result as JSON data. The schema sees only that, so it cannot copy what `@Exclude` hides. */
function jsonOf(value: unknown, dto?: Class, onDoubt?: (problem: Error) => unknown): unknown {
  const refuse = (problem: string) => new Refusal('internal_error', problem);
  if (value instanceof ToolContent) {
    throw refuse('It is a ToolContent. Return the data, and make the content in toModel.');
  }
  const json = toPlain(value, LARGEST_RESULT, dto && (() => dto as Target), onDoubt);
  if ((JSON.stringify(json) ?? '').length <= LARGEST_RESULT) return json;
  throw refuse(`It has over ${LARGEST_RESULT} characters of JSON. Return less.`);
}
