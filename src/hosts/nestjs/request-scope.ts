import type { Type } from '@nestjs/common';
import { type ContextId, ContextIdFactory, ModuleRef } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';
import { ToolDefinitionError } from '../../core/errors';
import type { ToolContext } from '../../core/tool-context';
import { type Peer, peerOf } from './routes/exchange';

/** Nest remembers a request's context only if its controller is request-scoped. */
const contextIds = new WeakMap<object, ContextId>();

/** Gives providers and guards as one request sees them, or as no request does. */
export class RequestScope {
  /** Read at once, since a socket forgets its address when it closes. */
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

  /** Nest builds the enhancers that it saw on a class provider, but not those behind a factory. */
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
      // As Nest's router does, so that a durable provider finds its strategy's payload.
      moduleRef.registerRequestByContextId(Object.assign(request, contextId.payload), contextId);
    }
    return contextId;
  }
}

/** The scope of a call. Only the application's own dispatcher and its views give their calls one. */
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
