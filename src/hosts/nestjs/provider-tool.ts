import { HttpException } from '@nestjs/common';
import { Refusal, ToolError } from '../../core/errors';
import type { Limits } from '../../core/limits';
import type { ToolContext } from '../../core/tool-context';
import type { Tool } from '../../registry/tool';
import { externalType } from '../../registry/types/named-type';
import { finalValue } from '../../results';
import { argumentReader, type ArgumentReader } from '../../schema/read-arguments';
import type { Application } from './application';
import type { ToolProvider } from './find-providers';
import { onlyCounting, runGuards, withoutCounting } from './guards';
import { readableError } from './outcomes';
import { scopeOf } from './request-scope';

/** A tool that runs only behind its guards, and whose outcome is read as Nest would read it. */
export function providerTool(tool: Tool, provider: ToolProvider, application: Application): Tool {
  const { name, parameters } = tool.info;
  let readBySchema: ArgumentReader | undefined;

  /**
   * A validator may know what the caller must not, such as that an address is registered. A guard
   * that looks at the arguments gets them as the JSON Schema alone reads them.
   */
  async function assertMayLearnProblems(raw: unknown, limits: Limits, context: ToolContext) {
    const call = {
      ...{ id: context.callId, name, rawArguments: raw },
      get arguments() {
        readBySchema ??= argumentReader(externalType(parameters, { where: name }));
        return readBySchema(raw, limits);
      },
    };
    const verdict = await runGuards(call, provider, scopeOf(context), application, withoutCounting);
    if (verdict !== true) throw new Refusal('denied', verdict);
  }

  return {
    ...tool,

    async read(raw, limits, context) {
      try {
        return await tool.read(raw, limits, context);
      } catch (error) {
        const isInvalid = error instanceof Refusal && error.code === 'invalid_arguments';
        if (isInvalid) await assertMayLearnProblems(raw, limits, context);
        throw error;
      }
    },

    async invoke(instance, args, context, enter) {
      const call = { id: context.callId, name, arguments: args, rawArguments: undefined };
      const verdict = await runGuards(call, provider, scopeOf(context), application, onlyCounting);
      if (verdict !== true) throw new Refusal('denied', verdict, { retryable: true });
      try {
        const value = await finalValue(tool.invoke(instance, args, context, enter));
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
