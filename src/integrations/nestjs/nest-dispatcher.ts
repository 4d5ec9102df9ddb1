import { inspect } from 'node:util';
import { Logger } from '@nestjs/common';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import type { ToolCall } from '../../core/tool-call';
import { Dispatcher } from '../../dispatch/dispatcher';
import type { Settings } from '../../dispatch/settings';
import { ToolRegistry } from '../../registry/tool-registry';
import { ApplicationTools } from './application-tools';
import type { ToolbindOptions } from './options';
import { RequestScope } from './request-scope';
import { guardMiddleware } from './run-guards';

const logger = new Logger('Toolbind');

/** The dispatcher of one Nest application. `ToolbindModule` provides it. */
export class NestDispatcher extends Dispatcher {
  /** @internal */
  private readonly tools: ApplicationTools;
  /** @internal */
  private readonly settingsIn: (scope: RequestScope) => Partial<Settings>;

  /** @internal */
  constructor(modules: ModulesContainer, config: ApplicationConfig, options: ToolbindOptions) {
    const tools = new ApplicationTools();
    super({ ...options, onError: options.onError ?? logError, registry: ToolRegistry.over(tools) });
    // Not before: the constructor above would have read the tools before their providers exist.
    tools.search(modules, options.include);
    this.tools = tools;

    const { middleware } = this.settings;
    this.settingsIn = (scope) => ({
      // First, because other middleware may answer in the tool's place.
      middleware: [guardMiddleware(tools, config, scope), ...middleware],
      resolve: (_type, { tool }) => scope.instanceOf(tools.providerOf(tool.name)!.wrapper),
    });
    Object.assign(this.settings, this.settingsIn(new RequestScope()));
  }

  /**
   * A view that runs tools on behalf of a request, which guards and request-scoped providers see.
   * Under Fastify, pass the reply too if a guard uses it.
   */
  forRequest(request: object, response?: object): Dispatcher {
    if (typeof request !== 'object' || request === null) {
      throw new TypeError('forRequest() takes the request. Get it with @Req().');
    }
    return this.withSettings(this.settingsIn(new RequestScope(request, response)));
  }

  /**
   * Nest calls this, so that a tool that is declared wrongly stops the start.
   * @internal
   */
  onModuleInit(): void {
    this.tools.settle();
    this.registry.toolInfos();
  }
}

function logError(error: unknown, { name }: ToolCall): void {
  logger.error(`The call to ${JSON.stringify(name)} failed: ${inspect(error)}`);
}
