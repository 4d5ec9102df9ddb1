import type {
  InputHook,
  InputToolOptions,
  ResultOptions,
  ToolBehaviour,
} from '../../decorators/options';
import type { ToolRecord } from '../../decorators/records';
import type { InputOf, OutputOf, ReturnOf } from '../../decorators/schema-types';
import type { ToolContext } from '../core/tool-context';
import { changedInfo, isLibrarySchema, type ToolInfo } from '../core/tool-info';
import { brand } from '../runtime/classes';
import { plainObjectType, type ValueType } from '../schema/model';
import { argumentReader } from '../schema/read-arguments';
import { behaviourOf } from './behaviour';
import { checkOptions, checkTool } from './check-tool';
import { declareTool, inputType, readOutput } from './declare-tool';
import { untilHinted } from './hints';
import { mistake } from './mistakes';
import type { ToolEntry, Tool } from './tool';
import { externalType } from './types/named-type';

/** A tool that needs no class. It has the options of `@Tool`, less those for routes. */
export interface ToolDefinition<Input, Output = object, Result = unknown>
  extends
    Omit<InputToolOptions<Input, Output>, 'input' | 'output' | 'toModel' | 'query' | 'body'>,
    // Without an `output` that has a type, `toModel` gets what `run` gives.
    ResultOptions<
      Output,
      unknown extends OutputOf<Output> ? Exclude<Awaited<Result>, Error> : OutputOf<Output>
    > {
  /** What the model calls it: up to 64 letters, digits, `_` and `-`. */
  name: string;
  /** All the arguments: a Standard Schema such as zod's, a DTO class or a JSON Schema. Default: none. */
  input?: Input;
  /** The tool is read-only and may run beside other parallel calls. */
  parallel?: boolean;
  /** Gets the validated arguments and the context. */
  run: InputHook<InputOf<Input>, Result>;
}

/** What `defineTool` gives. Pass it to `ToolRegistry.of`, or put it in a set of your own. */
export class DefinedTool implements ToolEntry {
  constructor(
    readonly name: string,
    readonly origin: string,
    readonly tool: () => Tool,
  ) {}

  /** What a model is told. Throws a `ToolDefinitionError` if the tool is declared wrongly. */
  get info(): ToolInfo {
    return this.tool().info;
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
  return new DefinedTool(
    name,
    origin,
    untilHinted(() => build(definition, name, origin)),
  );
}

function build(definition: Definition, name: string, origin: string): Tool {
  const { run, parallel = false } = definition;
  checkOptions('defineTool()', definition, origin);
  if (typeof run !== 'function') throw mistake({ where: origin }, 'run must be a function.');
  const parameters: ValueType =
    'input' in definition ? inputType(definition, origin) : plainObjectType(name);
  return {
    ...declareTool(definition, { name, origin, parameters, isParallel: parallel === true }),
    invoke(_service, args, context, enter) {
      enter();
      return run(args, context);
    },
  };
}

/** Runs a tool that is described by plain JSON Schema. Its arguments have passed that schema. */
export type ToolHandler<Args = Record<string, unknown>> = (
  args: Args,
  context: ToolContext,
) => unknown;

/** The entry for `register`. Its tool is built at once, so that a wrong schema throws there. */
export function plainEntry<Args>(
  given: ToolInfo,
  handler: ToolHandler<Args>,
  options: ToolBehaviour<Args> & ResultOptions,
): ToolEntry {
  const origin = `register("${given.name}")`;
  const site = { where: origin };
  const library = isLibrarySchema(given.parameters) && externalType(given.parameters, site);
  const output = options.output === undefined ? undefined : readOutput(options.output, origin);
  // A copy, so that a later change to the schema cannot make what is told differ from what is enforced.
  const info = changedInfo(given, {
    parameters: library ? library.schema : given.parameters,
    output: output?.schema ?? given.output,
  }).clone();
  checkOptions('register()', options, origin);
  checkTool(info, origin);
  const parameters = library || externalType(info.parameters, site);
  const tool: Tool = {
    info,
    read: argumentReader(parameters),
    checkOutput: output?.checkOutput,
    ...behaviourOf(options, parameters, origin),
    invoke(_service, args, context, enter) {
      enter();
      return handler(args as Args, context);
    },
  };
  return { name: info.name, origin, tool: () => tool };
}
