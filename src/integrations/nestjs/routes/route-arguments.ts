import { ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { Class } from '../../../../decorators/options';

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
export function addRequestArgument(type: Class, key: string, index: number): void {
  const added = { [`${RouteParamtypes.REQUEST}:${index}`]: { index, pipes: [] } };
  Reflect.defineMetadata(ROUTE_ARGS_METADATA, { ...recordedOn(type, key), ...added }, type, key);
}
