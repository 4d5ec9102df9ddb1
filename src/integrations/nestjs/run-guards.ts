import type { CanActivate, Type } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import type { Middleware } from '../../core/middleware';
import { Refusal } from '../../core/refusal';
import type { ValidatedCall } from '../../core/tool-call';
import { classEntries } from '../../registry/class-entries';
import type { ApplicationTools } from './application-tools';
import { type Handler, handlerOf } from './enhancers';
import { classOf, type ToolProvider } from './find-providers';
import { lastValueOf, readableError } from './outcomes';
import { admitted } from './provider-tool';
import { noRequest, type RequestScope } from './request-scope';

/** A tool added with `register` has no class or method to carry metadata. */
class RegisteredTool {}
const REGISTERED: Handler = { type: RegisteredTool, method: function handler() {}, guards: [] };

/** Lets a call pass if the global, class and method guards do, in that order. */
export function guardMiddleware(
  tools: ApplicationTools,
  config: ApplicationConfig,
  scope: RequestScope,
): Middleware {
  async function runGuards(call: ValidatedCall): Promise<void> {
    const provider = tools.providerOf(call.name);
    const { type, method, guards } = provider ? await handlerIn(provider, call) : REGISTERED;
    const all = [
      ...config.getGlobalGuards().map((guard) => () => guard),
      ...config.getGlobalRequestGuards().map((wrapper) => () => scope.instanceOf(wrapper)),
      ...guards.map(
        (guard) => () =>
          typeof guard === 'function' ? scope.guardOf(guard, provider!.wrapper.host!) : guard,
      ),
    ];
    if (all.length > 0 && !scope.request) throw noRequest(`Guards apply to "${call.name}"`);

    const args = [scope.request, scope.response, undefined, call];
    const context = new ExecutionContextHost(args, type as Type, method as () => void);
    for (const getGuard of all) {
      const guard = (await getGuard()) as CanActivate;
      if (await lastValueOf(guard.canActivate(context))) continue;
      throw new Refusal('denied', 'The user may not make this call. It did not run.');
    }
  }

  /** As on a route, the instance comes first: a factory's may have guards of its own. */
  async function handlerIn({ type, wrapper }: ToolProvider, { name }: ValidatedCall) {
    const entry = classEntries(type).find((candidate) => candidate.name === name)!;
    return handlerOf(entry.tool(), classOf(await scope.instanceOf(wrapper)));
  }

  return async (call, context, next) => {
    try {
      await runGuards(call);
    } catch (error) {
      const message = readableError(error);
      throw message === undefined ? error : new Refusal('denied', message);
    }
    admitted.add(context);
    return next();
  };
}
