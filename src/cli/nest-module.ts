import type { Type } from '@nestjs/common';
import { messageOf, ToolDefinitionError } from '../core/errors';
import type { ToolRegistry } from '../registry/tool-registry';
import { CommandError } from './command-error';
import type { Exports } from './import-file';

/** What `@Module` records on a class. */
const MODULE_KEYS = ['imports', 'controllers', 'providers'];

const isNestModule = (value: unknown): value is Type =>
  typeof value === 'function' && MODULE_KEYS.some((key) => Reflect.hasOwnMetadata(key, value));

/** The tools of the Nest module that a file exports, if it exports one. Nest is loaded only then. */
export async function nestTools(
  exported: Exports,
  path: string,
): Promise<ToolRegistry | undefined> {
  const [root, second] = isNestModule(exported.default)
    ? [exported.default]
    : new Set(Object.values(exported).filter(isNestModule));
  if (!root) return undefined;
  if (second) {
    throw new CommandError(
      `${path} exports several Nest modules. Make the root module its default export.`,
    );
  }
  const { inspectModule } = await import('../integrations/nestjs/inspect-module.js');
  try {
    return await inspectModule(root);
  } catch (error) {
    if (error instanceof ToolDefinitionError) throw error;
    throw new CommandError(`Nest cannot build ${root.name}: ${messageOf(error)}`);
  }
}
