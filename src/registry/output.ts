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
    return { schema, checkOutput: (value, limits) => check(jsonOf(value, dto), limits) };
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
  if (isLibrarySchema(output)) return standardOutput(output, jsonOf);
  if (isRecord(output)) return jsonSchemaOutput(structuredClone(output));
  throw new Error('it is not a Standard Schema, a DTO class, [Dto] or a JSON Schema');
}

/** JSON comes first, so that no schema can copy what `@Exclude` hides out of its class. */
function jsonOf(value: unknown, dto?: Class): unknown {
  const refuse = (problem: string) => new Refusal('internal_error', problem);
  if (value instanceof ToolContent) {
    throw refuse('It is a ToolContent. Return the data, and make the content in toModel.');
  }
  const json = toPlain(value, LARGEST_RESULT, dto && (() => dto as unknown as Target));
  if ((JSON.stringify(json) ?? '').length <= LARGEST_RESULT) return json;
  throw refuse(`It has over ${LARGEST_RESULT} characters of JSON. Return less.`);
}
