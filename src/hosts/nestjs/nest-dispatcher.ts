import type { CanActivate, Type } from '@nestjs/common';
import { Dispatcher, type DispatcherOptions } from '../../index';

/**
 * What the dispatcher needs of its application.
 * @internal
 */
export interface Binding {
  /** The options of a view for one request. */
  optionsFor(request: object, response?: object): Pick<DispatcherOptions, 'host' | 'principal'>;
  /** The names of the tools that one of `guards` refuses this request. */
  refusedTools(
    request: object,
    guards: readonly Type<CanActivate>[],
    response?: object,
  ): Promise<Set<string>>;
  /** Builds every tool, and throws for one that is declared wrongly. */
  start(): void;
}

/** The dispatcher of one Nest application. `ToolbindModule` provides it, also as `Dispatcher`. */
export class NestDispatcher<State = unknown> extends Dispatcher<State> {
  /** @internal */
  private readonly binding: Binding;

  /** @internal */
  constructor(options: DispatcherOptions<State>, binding: Binding) {
    super(options);
    this.binding = binding;
  }

  /**
   * A view that runs tools on behalf of a request. Routes get its headers and address, the guards
   * of providers see it, and request-scoped providers get it as `REQUEST`. Under Fastify, pass the
   * reply too if such a guard uses it.
   */
  forRequest(request: object, response?: object): Dispatcher<State> {
    if (typeof request !== 'object' || request === null) {
      throw new TypeError('forRequest() takes the request. Get it with @Req().');
    }
    return this.with({ ...this.binding.optionsFor(request, response), hasIdentity: true });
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
    const refused = await this.binding.refusedTools(request, guards, response);
    return view.filter(({ name }) => !refused.has(name));
  }

  /**
   * Nest calls this, so that a tool that is declared wrongly stops the start.
   * @internal
   */
  onModuleInit(): void {
    this.binding.start();
  }
}
