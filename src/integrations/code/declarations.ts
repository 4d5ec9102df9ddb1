import { listOf } from '../../core/json-schema';
import type { Tool } from '../../registry/tool';
import { comment, propertyName, schemaToType } from './schema-to-type';

interface Declaration {
  method: string;
  aliases: string[];
}

/** Each view describes `run_code` anew, but mostly of the same tools. */
const declared = new WeakMap<Tool, Declaration>();

/** Tools as the TypeScript declaration of `tools`. */
export function declarationsOf(tools: readonly Tool[]): string {
  const sorted = tools.toSorted((a, b) => (a.info.name < b.info.name ? -1 : 1));
  const declarations = sorted.map((tool) => {
    if (!declared.has(tool)) declared.set(tool, declare(tool));
    return declared.get(tool)!;
  });
  return [
    ...declarations.flatMap(({ aliases }) => aliases),
    'declare const tools: {',
    ...declarations.map(({ method }) => `  ${method}`),
    '};',
  ].join('\n');
}

/** Whether a script gets the text from a tool's `toModel` in place of its data. */
export const givesText = (tool: Tool | undefined) =>
  tool?.toModel !== undefined && !tool.givesStepsData;

function declare(tool: Tool): Declaration {
  const { name, description, parameters, output } = tool.info;
  // Different names must give different identifiers.
  const prefix = name.replace(/^\d|[^A-Za-z0-9_]/g, (unit) => `$${unit.charCodeAt(0)}$`);
  const input = schemaToType(parameters, `${prefix}_In`);
  const result = schemaToType(
    givesText(tool) ? { type: 'string' } : (output ?? {}),
    `${prefix}_Out`,
  );
  const mayBeEmpty =
    listOf(parameters.required).length === 0 &&
    !['$ref', 'allOf', 'anyOf', 'oneOf'].some((keyword) => keyword in parameters);
  const args = input.type === '{}' ? '' : `args${mayBeEmpty ? '?' : ''}: ${input.type}`;
  return {
    method: `${comment(description)}${propertyName(name)}(${args}): Promise<${result.type}>;`,
    aliases: [...input.aliases, ...result.aliases],
  };
}
