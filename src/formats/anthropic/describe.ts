import { ToolDefinitionError } from '../../core/errors';
import { quote } from '../../core/excerpt';
import { type JsonSchema, propertiesOf } from '../../core/json-schema';
import type { ToolInfo } from '../../core/tool-info';
import {
  type Definition,
  defineTools,
  type DescribeOptions,
  type Target,
} from '../definitions/define-tools';
import { measure, type Size } from '../definitions/measure';
import { UnsendableSchema } from '../definitions/unsendable-schema';
import { strictSchema } from '../definitions/strict-schema';
import { ANTHROPIC_SUBSET } from '../definitions/strict-subsets';
import type { AnthropicTool, AnthropicToolOptions } from './types';

const PARAMETER_NAME = /^[A-Za-z0-9_.-]{1,64}$/;

/** Totals over all the strict tools of one request. */
const LIMITS: [(size: Size) => number, number, string][] = [
  [() => 1, 20, 'tools'],
  [(size) => size.optionalProperties, 24, 'optional parameters'],
  [(size) => size.unions, 16, 'parameters with a union or nullable type'],
];

export function describe(
  infos: readonly ToolInfo[],
  options: DescribeOptions<AnthropicToolOptions> = {},
): AnthropicTool[] {
  // A caller who takes fewer strict tools gets the first that fit. Any other is told of the total.
  const admit = options.onNotStrict && requestBudget();
  const target: Target = {
    name: 'Anthropic',
    rewrite: withValidNames,
    rewriteStrict(root, traits) {
      const schema = strictSchema(withValidNames(root), traits, ANTHROPIC_SUBSET);
      admit?.(measure(schema));
      return schema;
    },
  };
  const definitions = defineTools(infos, target, options);
  assertWithinLimits(definitions.filter(({ strict }) => strict));
  return definitions.map(({ heading, schema, strict, extras }) => ({
    ...extras,
    ...heading,
    input_schema: schema,
    ...(strict && { strict }),
  }));
}

function withValidNames(schema: JsonSchema): JsonSchema {
  const name = Object.keys(propertiesOf(schema)).find((key) => !PARAMETER_NAME.test(key));
  if (name === undefined) return schema;
  throw new UnsendableSchema(
    `the parameter name ${quote(name)} must match ${PARAMETER_NAME.source}`,
  );
}

/** Counts one request's strict tools, and throws an `UnsendableSchema` for one that does not fit any more. */
function requestBudget(): (size: Size) => void {
  const admitted: Size[] = [];
  return (size) => {
    for (const [count, limit, unit] of LIMITS) {
      const total = admitted.reduce((sum, other) => sum + count(other), count(size));
      if (total > limit)
        throw new UnsendableSchema(`the request would have over ${limit} strict ${unit}`);
    }
    admitted.push(size);
  };
}

function assertWithinLimits(definitions: Definition<unknown>[]): void {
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
