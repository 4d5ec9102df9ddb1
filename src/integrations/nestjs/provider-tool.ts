import { HttpException } from '@nestjs/common';
import { ToolError } from '../../core/errors';
import type { Tool } from '../../registry/tool';
import { finalValue } from '../../results';
import { readableError } from './outcomes';
import { scopeOf } from './request-scope';

/** A tool that runs only behind its guards, and whose outcome is read as Nest would read it. */
export function providerTool(tool: Tool): Tool {
  return {
    ...tool,
    async invoke(instance, args, context) {
      // Throws under any other dispatcher.
      scopeOf(context);
      try {
        const value = await finalValue(tool.invoke(instance, args, context));
        // The message of a returned error reaches the model, which that of a 5xx must not.
        if (value instanceof HttpException) throw value;
        return value;
      } catch (error) {
        const message = readableError(error);
        throw message === undefined ? error : new ToolError(message, { cause: error });
      }
    },
  };
}
