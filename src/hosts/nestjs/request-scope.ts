import type { Type } from '@nestjs/common';
import { type ContextId, ContextIdFactory, ModuleRef } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';
import { ToolDefinitionError } from '../../core/errors';
import type { ToolContext } from '../../core/tool-context';
import { type Peer, peerOf } from './routes/exchange';

/**
 * The DI context of each request. Nest itself keeps one only if the controller is request-scoped.
 */
const contextIds = new WeakMap<object, ContextId>();

/** Gives the instances of providers and guards for one request, or for a call that has none. */
export class RequestScope {
  /**
   * The client's address. It is read at once, since a socket forgets its address when it closes.
   */
  readonly peer: Peer;

  constructor(
    readonly request?: object,
    readonly response: object | undefined = (request as { res?: object } | undefined)?.res,
  ) {
    this.peer = peerOf(request);
  }

  async instanceOf(wrapper: InstanceWrapper<unknown>): Promise<unknown> {
    const isStatic = wrapper.isDependencyTreeStatic();
    if (isStatic && !wrapper.isTransient) return wrapper.instance;
    if (!isStatic && !this.request) throw noRequest(`${String(wrapper.name)} is request-scoped`);
    const moduleRef = moduleRefOf(wrapper.host!);
    return moduleRef.resolve(wrapper.token, this.#contextId(moduleRef), { strict: true });
  }

  /** An enhancer's instance. One on a factory's class is made here, since Nest has not seen it. */
  enhancerOf(type: Type, host: Module): Promise<unknown> {
    const wrapper = host.injectables.get(type);
    if (wrapper) return this.instanceOf(wrapper);
    const moduleRef = moduleRefOf(host);
    return moduleRef.create(type, this.#contextId(moduleRef));
  }

  #contextId(moduleRef: ModuleRef): ContextId {
    const { request } = this;
    if (!request) return ContextIdFactory.create();
    let contextId = contextIds.get(request);
    if (!contextId) {
      contextIds.set(request, (contextId = ContextIdFactory.getByRequest(request)));
      // The request gets the payload of the `ContextIdStrategy`, as in Nest's router, for durable
      // providers.
      moduleRef.registerRequestByContextId(Object.assign(request, contextId.payload), contextId);
    }
    return contextId;
  }
}

/**
 * The scope of a call. Only the application's own dispatcher and its views give their calls one.
 */
export function scopeOf({ host, tool }: ToolContext): RequestScope {
  if (host instanceof RequestScope) return host;
  throw new ToolDefinitionError(
    `"${tool.name}" belongs to a Nest application, and another dispatcher would skip ` +
      'its guards. Use the injected NestDispatcher, or a filter() of it.',
  );
}

const moduleRefOf = (module: Module) => module.getProviderByKey<ModuleRef>(ModuleRef).instance;

export function noRequest(cause: string): ToolDefinitionError {
  return new ToolDefinitionError(
    `${cause}, and the call has no request. Dispatch it through dispatcher.forRequest(request).`,
  );
}
