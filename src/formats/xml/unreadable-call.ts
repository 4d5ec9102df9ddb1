import type { ToolCall } from '../../core/tool-call';

export const HOW_TO_ESCAPE = 'Inside a value, write < as &lt; and & as &amp;.';

/** Abandons the reading of one call. The model reads the message. */
export class UnreadableCall extends Error {
  constructor(
    message: string,
    readonly code: NonNullable<ToolCall['error']>['code'] = 'malformed_call',
  ) {
    super(message);
  }
}
