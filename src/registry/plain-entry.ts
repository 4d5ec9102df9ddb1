import type { ResultOptions, ToolBehaviour } from '../../decorators/options';
import type { ToolContext } from '../core/tool-context';
import { isLibrarySchema, ToolInfo, withTypeNames } from '../core/tool-info';
import { argumentReader } from '../schema/read-arguments';
import { behaviourOf } from './behaviour';
import { checkOptions, checkTool } from './check-tool';
import { readOutput } from './output';
import type { Entry, Tool } from './tool';
import { externalType } from './types/named-type';

/** Runs a tool that is described by plain JSON Schema. Its arguments have passed that schema. */
export type ToolHandler<Args = Record<string, unknown>> = (
  args: Args,
  context: ToolContext,
) => unknown;

export function plainEntry<Args>(
  given: ToolInfo,
  handler: ToolHandler<Args>,
  options: ToolBehaviour<Args> & ResultOptions,
): Entry {
  const origin = `register("${given.name}")`;
  const site = { where: origin };
  const library = isLibrarySchema(given.parameters) && externalType(given.parameters, site);
  const output = options.output === undefined ? undefined : readOutput(options.output, origin);
  const described = new ToolInfo(
    given.name,
    given.description,
    library ? library.schema : given.parameters,
    {
      ...given,
      output: output?.schema ?? given.output,
    },
  );
  // A copy, so that changing the schema later cannot part what is told from what is enforced.
  const info = withTypeNames(described, given.typeNames).clone();
  checkOptions('register()', options, origin);
  checkTool(info, origin, options);
  const parameters = library || externalType(info.parameters, site);
  const tool: Tool = {
    info,
    read: argumentReader(parameters),
    checkOutput: output?.checkOutput,
    ...behaviourOf(options, parameters, origin),
    invoke: (_instance, args, context) => handler(args as Args, context),
  };
  return { name: info.name, origin, tool: () => tool };
}
