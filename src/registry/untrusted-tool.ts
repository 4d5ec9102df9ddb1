import type { ToolBehaviour } from '../../decorators/options';
import type { ToolInfo } from '../core/tool-info';
import { modernise } from '../json/modernise';
import { untrustedReader } from '../schema/external/untrusted';
import { behaviourOf } from './behaviour';
import type { Tool } from './tool';

/**
 * A tool, less its `invoke`, whose JSON Schema comes from an outside party. The schema is compiled
 * at the first call, and reading has a time limit. `onUnusable` hears of a schema that fails.
 */
export function untrustedTool(
  info: ToolInfo,
  behaviour: ToolBehaviour,
  origin: string,
  onUnusable: (reason: unknown) => void,
): Omit<Tool, 'invoke'> {
  // Hooks are held to the names in this schema. `read` does the validating.
  const parameters = {
    kind: 'external',
    get schema() {
      return modernise(info.parameters);
    },
    validate: (value: unknown) => value,
  } as const;
  const read = untrustedReader(info.parameters, onUnusable);
  return { ...behaviourOf(behaviour, parameters, origin), info, read };
}
