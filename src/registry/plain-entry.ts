import type { ToolOptions } from '../../decorators/options';
import type { ToolContext } from '../core/tool-context';
import type { ToolInfo } from '../core/tool-info';
import { argumentReader } from '../schema/read-arguments';
import { checkOptions } from './check-options';
import { checkTool } from './check-tool';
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
  options: Pick<ToolOptions<Args>, 'timeoutMs' | 'approval'>,
): Entry {
  // A copy, so that changing the schema later cannot part what is told from what is enforced.
  const info = given.clone();
  const origin = `register("${info.name}")`;
  const { timeoutMs, approval } = options;
  checkOptions('register()', options, origin);
  checkTool(info, origin, options);
  const tool: Tool = {
    info,
    read: argumentReader(externalType(info.parameters, { where: origin })),
    timeoutMs,
    approval,
    invoke: (_instance, args, context) => handler(args as Args, context),
  };
  return { name: info.name, origin, tool: () => tool };
}
