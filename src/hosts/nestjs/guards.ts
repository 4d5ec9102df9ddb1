// Asks Nest's guards about a call outside of a route's own request.
import type { CanActivate, ExecutionContext, Type } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import type { Module } from '@nestjs/core/injector/module.js';
import type { ValidatedCall } from '../../core/tool-call';
import { classEntries } from '../../registry/class-entries';
import { finalValue } from '../../results';
import type { Application } from './application';
import { ownEnhancers } from './enhancers';
import { classOf, type Handler, handlerOf, merged, type Owner } from './owners';
import { isClientError, readableError } from './routes/read-response';
import { noRequest, type RequestScope } from './request-scope';

/** Gives a guard when its turn comes, since building a request-scoped one may be work. */
type LazyGuard = () => unknown;

export const REFUSED = 'The user may not make this call. It did not run.';

/** The global guards and then a handler's own, in the order in which Nest asks them. */
export function guardsOf(
  own: Handler['guards'],
  module: Module | undefined,
  scope: RequestScope,
  config: ApplicationConfig,
): LazyGuard[] {
  const global = config.getGlobalGuards().filter((guard) => !ownEnhancers.has(guard));
  return [
    ...global.map((guard) => () => guard),
    ...config.getGlobalRequestGuards().map((wrapper) => () => scope.instanceOf(wrapper)),
    ...own.map(
      (guard) => () => (typeof guard === 'function' ? scope.enhancerOf(guard, module!) : guard),
    ),
  ];
}

/** Gives the context in which to ask a guard, or nothing to leave that guard out. */
type Asking = (guard: CanActivate) => ExecutionContext | undefined;

/** Whether every guard agrees. Stops at the first that does not, and passes its exception on. */
export async function allAgree(guards: readonly LazyGuard[], asking: Asking): Promise<boolean> {
  for (const getGuard of guards) {
    const guard = (await getGuard()) as CanActivate;
    const context = asking(guard);
    if (context && !(await finalValue(guard.canActivate(context)))) return false;
  }
  return true;
}

export const contextOf = (args: unknown[], type: object, method: object): ExecutionContext =>
  new ExecutionContextHost(args, type as Type, method as () => void);

// Guards may be asked several times about one call: on a resume, an edit or a repeat. A guard of
// @nestjs/throttler must count it only once, when it runs.

/** Asks every guard, and tells a throttler to skip as `@SkipThrottle` would. */
export const withoutCounting =
  (context: ExecutionContext): Asking =>
  (guard) => {
    const names = throttlersOf(guard);
    if (!names) return context;
    const skips = () => {};
    for (const name of names) Reflect.defineMetadata(`THROTTLER:SKIP${name}`, true, skips);
    return contextOf(context.getArgs(), context.getClass(), merged([context.getHandler(), skips]));
  };

/** Asks the throttlers alone. */
export const onlyCounting =
  (context: ExecutionContext): Asking =>
  (guard) =>
    throttlersOf(guard) && counting(context)(guard);

/**
 * Asks every guard, and discards a throttler's headers, since the chat's response may have begun.
 */
export const counting =
  (context: ExecutionContext): Asking =>
  (guard) => {
    if (!throttlersOf(guard)) return context;
    const nowhere = { header() {}, setHeader() {} };
    const args = context.getArgs<unknown[]>().with(1, nowhere);
    return contextOf(args, context.getClass(), context.getHandler());
  };

interface Throttler {
  storageService?: { increment?: unknown };
  options?: { name?: string }[] | { throttlers?: { name?: string }[] };
}

/**
 * The names of a guard's limits, if it has the members of a throttler. To mistake a guard for one
 * is safe, since it is still asked.
 */
export function throttlersOf(guard: object): string[] | undefined {
  const { storageService, options } = guard as Throttler;
  if (typeof storageService?.increment !== 'function') return undefined;
  const limits = Array.isArray(options) ? options : options?.throttlers;
  return limits?.map(({ name }) => name ?? 'default');
}

/** Stands in for the class of a tool that was added with `register`, which has none. */
class RegisteredTool {}
const REGISTERED: Handler = { type: RegisteredTool, method: function handler() {}, guards: [] };

/** Asks the guards of a tool that is not a route. Gives `true`, or the reason to refuse. */
export async function runGuards(
  call: Omit<ValidatedCall, 'shownArguments'>,
  provider: Owner | undefined,
  scope: RequestScope,
  application: Application,
  ask: (context: ExecutionContext) => Asking,
): Promise<true | string> {
  try {
    const { type, method, guards } = provider
      ? await handlerIn(provider, call, scope, application)
      : REGISTERED;
    const all = guardsOf(guards, provider?.wrapper.host, scope, application.config);
    if (all.length > 0 && !scope.request) throw noRequest(`Guards apply to "${call.name}"`);
    const context = contextOf([scope.request, scope.response, undefined, call], type, method);
    return (await allAgree(all, ask(context))) || REFUSED;
  } catch (error) {
    const message = readableError(error);
    if (message === undefined) throw error;
    return message;
  }
}

/**
 * A provider's handler, by the class of its instance: a factory may give a subclass with more
 * guards.
 */
async function handlerIn(
  { type, wrapper }: Owner,
  { name }: Pick<ValidatedCall, 'name'>,
  scope: RequestScope,
  { unvalidated }: Application,
) {
  const entry = classEntries(type, unvalidated).find((candidate) => candidate.name === name)!;
  return handlerOf(entry.tool(), classOf(await scope.instanceOf(wrapper)));
}

/** Whether one of the `chosen` guards covers a tool, and refuses the scope's request. */
export async function oneRefuses(
  chosen: readonly Type<CanActivate>[],
  { type, method, guards }: Handler,
  { wrapper }: Owner,
  scope: RequestScope,
  { config }: Application,
): Promise<boolean> {
  const context = contextOf([scope.request, scope.response], type, method);
  const asking: Asking = (guard) =>
    chosen.some((kind) => guard instanceof kind) ? context : undefined;
  try {
    return !(await allAgree(guardsOf(guards, wrapper.host, scope, config), asking));
  } catch (error) {
    if (isClientError(error)) return true;
    throw error;
  }
}
