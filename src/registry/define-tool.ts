import type { InputHook, InputToolOptions, ResultOptions } from '../../decorators/options';
import type { ToolRecord } from '../../decorators/records';
import type { InputOf, OutputOf, ReturnOf } from '../../decorators/schema-types';
import { brand } from '../core/brand';
import type { ToolContext } from '../core/tool-context';
import type { ToolInfo } from '../core/tool-info';
import { plainObjectType, type ValueType } from '../schema/model';
import { checkOptions } from './check-tool';
import { declareTool, inputType } from './declare-tool';
import { untilHinted } from './hints';
import { mistake } from './mistakes';
import type { Entry, Tool } from './tool';

/** A tool that needs no class. It has every option of `@Tool`. */
export interface ToolDefinition<Input, Output = object, Result = unknown>
  extends
    Omit<InputToolOptions<Input, Output>, 'input' | 'output' | 'toModel'>,
    // Without an `output` that has a type, `toModel` gets what `run` gives.
    ResultOptions<
      Output,
      unknown extends OutputOf<Output> ? Exclude<Awaited<Result>, Error> : OutputOf<Output>
    > {
  name: string;
  /** All the arguments: a Standard Schema such as zod's, a DTO class or a JSON Schema. Default: none. */
  input?: Input;
  /** The tool is read-only and may run beside other parallel calls. */
  parallel?: boolean;
  /** Gets the validated arguments and the context. */
  run: InputHook<InputOf<Input>, Result>;
}

/** What `defineTool` gives. Pass it to `ToolRegistry.of`. */
export class DefinedTool {
  /** @internal */
  readonly entry: Entry;

  /** @internal */
  constructor(entry: Entry) {
    this.entry = entry;
  }

  /** What a model is told. Throws a `ToolDefinitionError` if the tool is declared wrongly. */
  get info(): ToolInfo {
    return this.entry.tool().info;
  }

  static {
    brand(this, 'DefinedTool');
  }
}

interface Definition extends ToolRecord {
  parallel?: boolean;
  run?: (args: unknown, context: ToolContext) => unknown;
}

/**
 * Makes a tool of a function. It is in no registry until it is given to `ToolRegistry.of`.
 *
 * @example defineTool({ name: 'double', description: 'Doubles a number.', input, run: ({ n }) => n * 2 })
 */
export function defineTool<
  Input extends object = new () => Record<never, never>,
  Output extends object = object,
  Result extends ReturnOf<Output> = ReturnOf<Output>,
>(definition: ToolDefinition<Input, Output, Result>): DefinedTool;
export function defineTool(given: object): DefinedTool {
  const definition: Definition = { ...given };
  const { name } = definition;
  if (typeof name !== 'string') throw mistake({ where: 'defineTool()' }, 'give it a "name".');
  const origin = `defineTool("${name}")`;
  return new DefinedTool({
    name,
    origin,
    tool: untilHinted(() => build(definition, name, origin)),
  });
}

function build(definition: Definition, name: string, origin: string): Tool {
  const { run, parallel = false } = definition;
  checkOptions('defineTool()', definition, origin);
  if (typeof run !== 'function') throw mistake({ where: origin }, 'run must be a function.');
  const parameters: ValueType =
    'input' in definition ? inputType(definition, origin) : plainObjectType(name);
  return {
    ...declareTool(definition, { name, origin, parameters, isParallel: parallel === true }),
    invoke: (_instance, args, context) => run(args, context),
  };
}
