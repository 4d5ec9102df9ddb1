import { HttpException } from '@nestjs/common';
import { ToolDefinitionError, ToolError } from '../../core/errors';
import type { ToolContext } from '../../core/tool-context';
import type { Tool } from '../../registry/tool';
import { lastValueOf, readableError } from './outcomes';

/** The calls that have passed their guards. */
export const admitted = new WeakSet<ToolContext>();

/** A tool that runs only behind its guards, and whose outcome is read as Nest would read it. */
export function providerTool(tool: Tool): Tool {
  return {
    ...tool,
    async invoke(instance, args, context) {
      if (!admitted.has(context)) {
        throw new ToolDefinitionError(
          `"${tool.info.name}" belongs to a Nest application, and another dispatcher would skip ` +
            'its guards. Use the injected NestDispatcher, or a filter() of it.',
        );
      }
      try {
        const value = await lastValueOf(tool.invoke(instance, args, context));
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
