// A tool's request passes three checkpoints in the application: a guard and an interceptor before
// all others, and a wrapper of the handler. Other requests pass them untouched.
import type { CanActivate, ExecutionContext, NestInterceptor, Type } from '@nestjs/common';
import { METHOD_METADATA, ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { ApplicationConfig } from '@nestjs/core';
import { tap } from 'rxjs';
import type { Class } from '../../../../decorators/options';
import { classRecords } from '../../../registry/class-entries';
import { lineageOf } from '../../../runtime/classes';
import type { Owner } from '../owners';
import { ownEnhancers } from '../enhancers';

/** What happens to one tool's request at the checkpoints. */
interface Visit {
  /** Answers as a guard does, once Nest has chosen a route. */
  atGuards(context: ExecutionContext): boolean | Promise<boolean>;
  pastGuards(): void;
  /** Told the value that the interceptors give Nest to send. */
  pastInterceptors(value: unknown): void;
  /** Calls the handler, once guards, interceptors and pipes have let the request through. */
  atHandler(args: unknown[], handle: (args: unknown[]) => unknown): unknown;
}

/**
 * The tools' requests in progress, by socket. No client can forge a socket, as it could a header.
 */
export const visits = new WeakMap<object, Visit>();

/** On a handler with a checkpoint: the name of its method. Decorators that wrap it copy this. */
const WATCHED = Symbol('toolbind.watched');

type Method = (...args: unknown[]) => unknown;

const visitOf = (request: unknown) =>
  visits.get((request as { socket?: object } | undefined)?.socket ?? visits);

const firstGuard: CanActivate = {
  canActivate: (context) =>
    context.getType() !== 'http' || (visitOf(context.getArgByIndex(0))?.atGuards(context) ?? true),
};

const firstInterceptor: NestInterceptor = {
  intercept(context, next) {
    const visit = context.getType() === 'http' && visitOf(context.getArgByIndex(0));
    if (!visit) return next.handle();
    visit.pastGuards();
    return next.handle().pipe(tap((value) => visit.pastInterceptors(value)));
  },
};
ownEnhancers.add(firstGuard).add(firstInterceptor);

/**
 * Adds the three checkpoints. Nest must not have registered the routes of these controllers yet.
 */
export function installCheckpoints(controllers: readonly Owner[], config: ApplicationConfig): void {
  if (controllers.length === 0) return;
  config.getGlobalGuards().unshift(firstGuard);
  config.getGlobalInterceptors().unshift(firstInterceptor);
  for (const { type } of controllers) {
    for (const { key } of classRecords(type)) if (routeHandlerOf(type, key)) watch(type, key);
  }
}

/** A controller's method, if it is a route. */
export function routeHandlerOf(type: Type, key: string): Method | undefined {
  const method = (type.prototype as Record<string, unknown>)[key];
  const isRoute = typeof method === 'function' && Reflect.hasMetadata(METHOD_METADATA, method);
  return isRoute ? (method as Method) : undefined;
}

/** The prototype that has the version of a method which `type` runs. */
export const holderOf = (type: Type, key: string) =>
  lineageOf(type.prototype as object).findLast((link) => Object.hasOwn(link, key))!;

export const isRouteOf = (context: ExecutionContext, type: Type, key: string) =>
  context.getClass() === type && Reflect.getMetadata(WATCHED, context.getHandler()) === key;

/**
 * Wraps a route's method, since Nest has no hook between pipes and handler. The wrapper gets the
 * request as one more argument, and takes it off again.
 */
function watch(type: Type, key: string): void {
  const handler = routeHandlerOf(type, key)!;
  if (Reflect.hasMetadata(WATCHED, handler)) return;
  // The wrapper stays on the class that has the method, since moving it would change the order of
  // the routes.
  const holder = holderOf(type, key);
  const declared = (Reflect.getMetadata('design:paramtypes', holder, key) ?? []) as unknown[];
  const decorated = routeArgumentsOf(type, key).map(({ index }) => index + 1);
  const count = Math.max(handler.length, declared.length, ...decorated);
  addRequestArgument(holder.constructor, key, count);

  const watched = new Proxy(handler, {
    apply(_handler, controller, args: unknown[]) {
      const handle = (given: unknown[]) => handler.apply(controller, given);
      if (args.length !== count + 1) return handle(args);
      const [own, visit] = [args.slice(0, count), visitOf(args[count])];
      return visit ? visit.atHandler(own, handle) : handle(own);
    },
  });
  for (const name of Reflect.getMetadataKeys(handler)) {
    Reflect.defineMetadata(name, Reflect.getMetadata(name, handler), watched);
  }
  Reflect.defineMetadata(WATCHED, key, watched);
  Object.defineProperty(holder, key, { value: watched });
}

/** What one of Nest's parameter decorators recorded. */
export interface RouteArgument {
  index: number;
  /** Undefined for a decorator from `createParamDecorator`. */
  kind: RouteParamtypes | undefined;
  /** The `'id'` of `@Param('id')`. */
  data: unknown;
  pipes: unknown[];
  /** A Standard Schema, from Nest 12 on. */
  schema?: object;
}

type Recorded = Record<string, Partial<RouteArgument> & { index: number }>;

const recordedOn = (type: Class, key: string) =>
  (Reflect.getMetadata(ROUTE_ARGS_METADATA, type, key) ?? {}) as Recorded;

export function routeArgumentsOf(type: Class, key: string): RouteArgument[] {
  return Object.entries(recordedOn(type, key))
    .map(([name, { index, data, pipes = [], schema }]) => {
      const kind = /^\d+:/.test(name) ? Number.parseInt(name) : undefined;
      return { index, kind, data, pipes, schema };
    })
    .sort((a, b) => a.index - b.index);
}

/** Does what `@Req()` on that argument would. */
function addRequestArgument(type: Class, key: string, index: number): void {
  const added = { [`${RouteParamtypes.REQUEST}:${index}`]: { index, pipes: [] } };
  Reflect.defineMetadata(ROUTE_ARGS_METADATA, { ...recordedOn(type, key), ...added }, type, key);
}
