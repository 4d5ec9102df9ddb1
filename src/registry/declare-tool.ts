import type { ToolRecord } from '../../decorators/records';
import { ExecutionMode, type JsonSchema, ToolInfo, withTypeNames } from '../core/tool-info';
import { onFirstCall } from '../runtime/on-first-call';
import { type ValueType, withoutNull } from '../schema/model';
import { argumentReader, type ArgumentReader } from '../schema/read-arguments';
import { toJsonSchema } from '../schema/to-json-schema';
import { behaviourOf } from './behaviour';
import { checkTool } from './check-tool';
import { parseDocBlock } from './doc-block';
import { mistake } from './mistakes';
import { documentParameters, refusingOmitted, shapeParameters } from './shape-parameters';
import type { Tool } from './tool';
import type { UnvalidatedPolicy } from './types/declaration';
import { schemaType } from './types/named-type';

/** What is known of a tool beside its options. */
interface Facts {
  name: string;
  origin: string;
  parameters: ValueType;
  /** Default: the reader of `parameters`. */
  read?: ArgumentReader;
  isParallel: boolean;
  /** The method's doc comment. */
  comment?: string;
  /** The method's return type, which describes the result and is not enforced. */
  returns?: JsonSchema;
}

/** Builds the tool that a `@Tool` or `defineTool` declares. The caller adds `invoke`. */
export function declareTool(options: ToolRecord, facts: Facts): Omit<Tool, 'invoke'> {
  const { name, origin } = facts;
  const stated = parseDocBlock(options.description ?? '');
  const description = stated.description || parseDocBlock(facts.comment ?? '').description;
  const documented = documentParameters(facts.parameters, stated.parameters, origin);
  const parameters = shapeParameters(documented, options, origin);
  const output = 'output' in options ? readOutput(given(options, 'output', origin), origin) : null;
  const info = new ToolInfo(name, description, toJsonSchema(parameters), {
    executionMode: facts.isParallel ? ExecutionMode.Parallel : ExecutionMode.Sequential,
    tags: options.tags,
    title: options.title,
    hints: options.hints,
    output: output?.schema ?? facts.returns,
  });
  checkTool(info, origin);
  return {
    ...behaviourOf(options, parameters, origin),
    info: withTypeNames(info, typeNamesOf(parameters)),
    read: refusingOmitted(facts.read ?? argumentReader(parameters), options),
    contract: options.omit && { omit: options.omit },
    checkOutput: output?.checkOutput,
  };
}

/** Reads an `output` option. Its modules load only for a tool that has one. */
export const readOutput = onFirstCall(
  () => (require('./output') as typeof import('./output')).readOutput,
);

/** The parameters that a tool's `input` option declares. */
export function inputType(
  options: ToolRecord,
  origin: string,
  unvalidated?: UnvalidatedPolicy,
): ValueType {
  return schemaType(given(options, 'input', origin), `${origin}, input`, unvalidated);
}

/** Throws for a schema that is undefined, as in an import cycle. Ignoring it would check nothing. */
function given(options: ToolRecord, key: 'input' | 'output', where: string): object {
  const schema = options[key];
  if (schema) return schema;
  throw mistake(
    { where },
    `"${key}" is ${schema} (is there an import cycle?). Give a schema, or remove the option.`,
  );
}

function typeNamesOf(parameters: ValueType): Record<string, string> {
  const names: Record<string, string> = {};
  for (const field of parameters.kind === 'object' ? parameters.fields : []) {
    const type = withoutNull(field.type);
    if (type.kind !== 'object' && 'name' in type && type.name) names[field.name] = type.name;
  }
  return names;
}
