import { ToolDefinitionError } from '../../core/errors';
import { quote } from '../../core/excerpt';
import { propertiesOf } from '../../core/schema-shape';
import type { ToolInfo } from '../../core/tool-info';
import { type Definition, defineTools, type DescribeOptions } from '../definitions/define-tools';
import { measure, type Size } from '../definitions/measure';
import { Refusal } from '../definitions/refusal';
import { strictSchema } from '../definitions/strict-schema';
import { ANTHROPIC_SUBSET } from '../definitions/strict-subsets';
import type { AnthropicTool } from './types';

const PARAMETER_NAME = /^[A-Za-z0-9_.-]{1,64}$/;

/** Totals over all the strict tools of one request. */
const LIMITS: [(size: Size) => number, number, string][] = [
  [() => 1, 20, 'tools'],
  [(size) => size.optionalProperties, 24, 'optional parameters'],
  [(size) => size.unions, 16, 'parameters with a union or nullable type'],
];

export function describe(
  infos: readonly ToolInfo[],
  { strict = false }: DescribeOptions = {},
): AnthropicTool[] {
  const target = strict ? 'Anthropic in strict mode' : 'Anthropic';
  const definitions = defineTools(infos, target, (schema, traits) => {
    const name = Object.keys(propertiesOf(schema)).find((key) => !PARAMETER_NAME.test(key));
    if (name !== undefined) {
      throw new Refusal(`the parameter name ${quote(name)} must match ${PARAMETER_NAME.source}`);
    }
    return strict ? strictSchema(schema, traits, ANTHROPIC_SUBSET) : schema;
  });
  if (strict) assertWithinLimits(definitions);
  return definitions.map(({ heading, schema }) => ({
    ...heading,
    input_schema: schema,
    ...(strict && { strict }),
  }));
}

function assertWithinLimits(definitions: Definition[]): void {
  const sizes = definitions.map(({ heading, schema }) => ({ ...heading, ...measure(schema) }));
  for (const [count, limit, unit] of LIMITS) {
    const total = sizes.reduce((sum, size) => sum + count(size), 0);
    if (total <= limit) continue;
    const shares = sizes
      .filter((size) => count(size) > 0)
      .map((size) => (count(size) > 1 ? `${size.name} (${count(size)})` : size.name));
    throw new ToolDefinitionError(
      `Anthropic in strict mode takes ${limit} ${unit} per request, and these are ${total}: ` +
        `${shares.join(', ')}. Describe some of the tools without { strict: true }.`,
    );
  }
}
