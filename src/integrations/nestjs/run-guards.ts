import type { CanActivate, Type } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import type { ValidatedCall } from '../../core/tool-call';
import { classEntries } from '../../registry/class-entries';
import { finalValue } from '../../results';
import type { ApplicationTools } from './application-tools';
import { type Handler, handlerOf } from './enhancers';
import { classOf, type ToolProvider } from './find-providers';
import { readableError } from './outcomes';
import { noRequest, type RequestScope } from './request-scope';

/** A tool added with `register` has no class or method to carry metadata. */
class RegisteredTool {}
const REGISTERED: Handler = { type: RegisteredTool, method: function handler() {}, guards: [] };

/** Asks the global, class and method guards, in that order. Gives `true`, or the reason to refuse. */
export async function runGuards(
  call: ValidatedCall,
  scope: RequestScope,
  tools: ApplicationTools,
  config: ApplicationConfig,
): Promise<true | string> {
  try {
    const provider = tools.providerOf(call.name);
    const { type, method, guards } = provider
      ? await handlerIn(provider, call, scope, tools)
      : REGISTERED;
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
      if (!(await finalValue(guard.canActivate(context))))
        return 'The user may not make this call. It did not run.';
    }
    return true;
  } catch (error) {
    const message = readableError(error);
    if (message === undefined) throw error;
    return message;
  }
}

/** As on a route, the instance comes first: a factory's may have guards of its own. */
async function handlerIn(
  { type, wrapper }: ToolProvider,
  { name }: ValidatedCall,
  scope: RequestScope,
  { unvalidated }: ApplicationTools,
) {
  const entry = classEntries(type, unvalidated).find((candidate) => candidate.name === name)!;
  return handlerOf(entry.tool(), classOf(await scope.instanceOf(wrapper)));
}
