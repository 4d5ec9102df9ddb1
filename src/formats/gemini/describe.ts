import { ToolDefinitionError } from '../../core/errors';
import { mergeAllOf } from '../../core/intersect';
import { type JsonSchema, listOf, mapSubschemas, propertiesOf } from '../../core/json-schema';
import type { ToolInfo } from '../../core/tool-info';
import { defineTools, type DescribeOptions } from '../definitions/define-tools';
import { describeRules, type Keywords, moveRules } from '../definitions/move-rules';
import type { GeminiTool } from './types';

const MAX_TOOLS = 512;

/** The part of JSON Schema that Gemini documents. */
const KEYWORDS: Keywords = {
  $defs: true,
  $ref: true,
  type: true,
  format: true,
  title: true,
  description: true,
  enum: (values) => listOf(values).every((value) => ['string', 'number'].includes(typeof value)),
  items: true,
  prefixItems: true,
  minItems: true,
  maxItems: true,
  minimum: true,
  maximum: true,
  anyOf: true,
  oneOf: true,
  properties: true,
  additionalProperties: true,
  required: true,
  propertyOrdering: true,
};

/** Gemini has no strict flag: the request's calling mode decides, and the schemas are the same. */
export function describe(infos: readonly ToolInfo[], options: DescribeOptions = {}): GeminiTool[] {
  const definitions = defineTools(infos, { name: 'Gemini', rewrite: toSubset }, options);
  const tooMany = `Gemini takes ${MAX_TOOLS} tools per request, and these are ${definitions.length}.`;
  for (const { heading } of definitions.splice(MAX_TOOLS)) {
    if (!options.onSkip) throw new ToolDefinitionError(`${tooMany} Use filter().`);
    options.onSkip(heading.name, tooMany);
  }
  const functionDeclarations = definitions.map(({ heading, schema }) => ({
    ...heading,
    parametersJsonSchema: schema,
  }));
  return definitions.length > 0 ? [{ functionDeclarations }] : [];
}

function toSubset(node: JsonSchema): JsonSchema {
  const { $ref, const: only, ...schema } = mergeAllOf(node);
  if (only !== undefined) schema.enum = [only];
  if ($ref !== undefined) {
    // Nothing may stand beside a reference, not even a description.
    if (Object.keys(schema).length === 0) return { $ref };
    return { ...moveRules(schema, { description: true }), anyOf: [{ $ref }] };
  }
  return mapSubschemas(moveRules(withRequiredDeclared(schema), KEYWORDS), toSubset);
}

/** Gemini refuses a `required` that names a key which is not among the `properties` beside it. */
function withRequiredDeclared(schema: JsonSchema): JsonSchema {
  const { required, ...rest } = schema;
  const isDeclared = (key: unknown) => Object.hasOwn(propertiesOf(schema), String(key));
  if (listOf(required).every(isDeclared)) return schema;
  return describeRules({ ...rest, required: listOf(required).filter(isDeclared) }, { required });
}
