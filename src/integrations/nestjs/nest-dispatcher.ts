import { inspect } from 'node:util';
import { Logger } from '@nestjs/common';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import type { ToolCall } from '../../core/tool-call';
import { Dispatcher } from '../../dispatch/dispatcher';
import { ToolRegistry } from '../../registry/tool-registry';
import { ApplicationTools } from './application-tools';
import type { ToolbindOptions } from './options';
import { RequestScope, scopeOf } from './request-scope';
import { runGuards } from './run-guards';
import { UnvalidatedProperties } from './unvalidated-properties';

const logger = new Logger('Toolbind');

/** The dispatcher of one Nest application. `ToolbindModule` provides it. */
export class NestDispatcher<State = unknown> extends Dispatcher<State> {
  /** @internal */
  private readonly tools: ApplicationTools;

  /** @internal */
  constructor(
    modules: ModulesContainer,
    config: ApplicationConfig,
    options: ToolbindOptions<State>,
  ) {
    const tools = new ApplicationTools(
      new UnvalidatedProperties(options.unvalidatedProperties, config),
    );
    const { authorize = () => true, onError = logError } = options;
    super({
      ...options,
      onError,
      registry: ToolRegistry.over(tools),
      host: new RequestScope(),
      resolve: (_type, context) =>
        scopeOf(context).instanceOf(tools.providerOf(context.tool.name)!.wrapper),
      async authorize(call, context) {
        const verdict = await runGuards(call, scopeOf(context), tools, config);
        return verdict === true ? authorize(call, context) : verdict;
      },
    });
    // Not before: the constructor above would have read the tools before their providers exist.
    tools.search(modules, options.include);
    this.tools = tools;
  }

  /**
   * A view that runs tools on behalf of a request, which guards and request-scoped providers see.
   * Under Fastify, pass the reply too if a guard uses it.
   */
  forRequest(request: object, response?: object): Dispatcher<State> {
    if (typeof request !== 'object' || request === null) {
      throw new TypeError('forRequest() takes the request. Get it with @Req().');
    }
    return this.with({ host: new RequestScope(request, response) });
  }

  /**
   * Nest calls this, so that a tool that is declared wrongly stops the start.
   * @internal
   */
  onModuleInit(): void {
    try {
      this.tools.settle();
      this.registry.toolInfos();
    } finally {
      // Also after a mistake, which may be a DTO without any validator.
      this.tools.unvalidated.report();
    }
  }
}

function logError(error: unknown, { name }: ToolCall): void {
  logger.error(`The call to ${JSON.stringify(name)} failed: ${inspect(error)}`);
}
