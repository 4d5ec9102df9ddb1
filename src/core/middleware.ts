import type { ValidatedCall } from './tool-call';
import type { ToolContext } from './tool-context';
import type { ToolResult } from './tool-result';

/**
 * Wraps each call that has been validated, approved and given its turn. `next` never rejects:
 * a failure is a result. A Sequential tool runs once however often `next` is called.
 */
export type Middleware = (
  call: ValidatedCall,
  context: ToolContext,
  next: () => Promise<ToolResult>,
) => Promise<ToolResult>;
