import type { ToolBehaviour } from '../../decorators/options';
import type { ToolContext } from '../core/tool-context';
import { ToolInfo } from '../core/tool-info';
import { isStandardSchema } from '../schema/external/standard-schema-type';
import { argumentReader } from '../schema/read-arguments';
import { behaviourOf } from './behaviour';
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
  options: ToolBehaviour<Args>,
): Entry {
  const origin = `register("${given.name}")`;
  const site = { where: origin };
  const library = isLibrarySchema(given.parameters) && externalType(given.parameters, site);
  const described = library && new ToolInfo(given.name, given.description, library.schema, given);
  // A copy, so that changing the schema later cannot part what is told from what is enforced.
  const info = (described || given).clone();
  checkOptions('register()', options, origin);
  checkTool(info, origin, options);
  const parameters = library || externalType(info.parameters, site);
  const tool: Tool = {
    info,
    read: argumentReader(parameters),
    ...behaviourOf(options, parameters, origin),
    invoke: (_instance, args, context) => handler(args as Args, context),
  };
  return { name: info.name, origin, tool: () => tool };
}

/** What `z.toJSONSchema()` gives is plain JSON Schema, though it hides a `~standard` property. */
function isLibrarySchema(schema: object): boolean {
  if (!isStandardSchema(Object(schema) as object)) return false;
  const isPlain = Object.getPrototypeOf(Object.getPrototypeOf(schema) ?? {}) === null;
  return !isPlain || Object.keys(schema).includes('~standard');
}
