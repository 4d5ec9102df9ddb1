import { inspect } from 'node:util';
import { type CanActivate, Logger, type Type } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import { Dispatcher, type ToolCall, ToolRegistry } from '../../index';
import type { Application, RequestWithUser, ToolbindOptions } from './application';
import { ApplicationTools } from './application-tools';
import { handlerOf } from './find-providers';
import { allAgree, contextOf, counting, guardsOf, runGuards, withoutCounting } from './guards';
import { readableError } from './routes/read-response';
import { RequestScope, scopeOf } from './request-scope';

const logger = new Logger('Toolbind');

/** The dispatcher of one Nest application. `ToolbindModule` provides it. */
export class NestDispatcher<State = unknown> extends Dispatcher<State> {
  /** @internal */
  private readonly tools: ApplicationTools;
  /** @internal */
  private readonly application: Application;
  /** @internal */
  private readonly principalOf: ToolbindOptions['principal'];
  /** @internal */
  private drained: Promise<void> | undefined;

  /** @internal */
  constructor(application: Application, options: ToolbindOptions<State>) {
    const tools = new ApplicationTools(application, options);
    const { authorize = () => true, onError = logError } = options;
    const { name: _name, providersSkip: _skipped, ...shared } = options;
    super({
      ...shared,
      onError,
      principal: undefined,
      registry: ToolRegistry.over(tools),
      host: new RequestScope(),
      resolve: (_type, context) =>
        scopeOf(context).instanceOf(tools.ownerOf(context.tool.name)!.wrapper),
      async authorize(call, context) {
        // A tool added with `register` may have taken the name of a route.
        const owner = tools.ownerOf(call.name);
        const isOurs = owner && tools.find(call.name)?.origin === originOf(call.name);
        // A route's guards are part of its request.
        if (isOurs && owner?.isController) return authorize(call, context);
        const provider = owner?.isController ? undefined : owner;
        // A provider's tool is counted when it runs. Any other has only this chance.
        const ask = isOurs ? withoutCounting : counting;
        const verdict = await runGuards(call, provider, scopeOf(context), application, ask);
        return verdict === true ? authorize(call, context) : verdict;
      },
    });
    const originOf = (name: string) => this.registry.find(name)?.origin;
    // Not before: the constructor above would have read the tools before their providers exist.
    tools.search();
    this.tools = tools;
    this.application = application;
    this.principalOf = options.principal;
  }

  /**
   * A view that runs tools on behalf of a request. Routes get its headers and address, and the
   * guards of providers see it. Under Fastify, pass the reply too if such a guard uses it.
   */
  forRequest(request: object, response?: object): Dispatcher<State> {
    if (typeof request !== 'object' || request === null) {
      throw new TypeError('forRequest() takes the request. Get it with @Req().');
    }
    const { principalOf } = this;
    const principal = principalOf && (() => principalOf(request as RequestWithUser));
    return this.with({ host: new RequestScope(request, response), principal, hasIdentity: true });
  }

  /**
   * As `forRequest`, without the tools that one of `guards` refuses this request. Name the guards
   * that look only at the user, such as a role guard: there are no arguments yet.
   */
  async offeredTo(
    request: object,
    guards: readonly Type<CanActivate>[],
    response?: object,
  ): Promise<Dispatcher<State>> {
    const view = this.forRequest(request, response);
    const scope = new RequestScope(request, response);
    const refused = await refusedTools(this.tools, guards, scope, this.application.config);
    return view.filter(({ name }) => !refused.has(name));
  }

  /**
   * Waits for the running writes when the application closes.
   * @internal
   */
  shutDown(): Promise<void> {
    return (this.drained ??= this.drain().then(({ unfinished }) => {
      if (unfinished > 0) logger.error(`Shutting down with ${unfinished} unfinished writes.`);
    }));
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
      this.application.unvalidated.report();
    }
  }
}

function logError(error: unknown, { name }: ToolCall): void {
  logger.error(`The call to ${JSON.stringify(name)} failed: ${inspect(error)}`);
}

/** The names of the tools that one of the `chosen` guards covers, and refuses this request. */
async function refusedTools(
  tools: ApplicationTools,
  chosen: readonly Type<CanActivate>[],
  scope: RequestScope,
  config: ApplicationConfig,
): Promise<Set<string>> {
  const refused = new Set<string>();
  for (const { name, tool } of tools.list()) {
    const { type, method, guards } = handlerOf(tool());
    const all = guardsOf(guards, tools.ownerOf(name)!.wrapper.host, scope, config);
    const context = contextOf([scope.request, scope.response], type, method);
    try {
      const asking = (guard: CanActivate) =>
        chosen.some((kind) => guard instanceof kind) ? context : undefined;
      if (!(await allAgree(all, asking))) refused.add(name);
    } catch (error) {
      if (readableError(error) === undefined) throw error;
      refused.add(name);
    }
  }
  return refused;
}
