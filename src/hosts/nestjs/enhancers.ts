// Nest's guards, pipes, interceptors and filters: which of them apply to a tool.
import { inspect } from 'node:util';
import type { Type } from '@nestjs/common';
import { INTERCEPTORS_METADATA } from '@nestjs/common/constants.js';
import type { Application } from './application';
import { classOf, type Handler } from './owners';

/**
 * The guard and interceptor that toolbind itself adds. They are left out of an application's
 * enhancers.
 */
export const ownEnhancers = new WeakSet<object>();

/**
 * A guard, pipe, interceptor or filter: an instance or, where Nest builds one for each request or
 * has built none, a class.
 */
export type Enhancer = object;

export const typeOf = (enhancer: Enhancer): Type | undefined =>
  typeof enhancer === 'function' ? (enhancer as Type) : classOf(enhancer);

export function globalEnhancers(
  { config }: Application,
  kind: 'guards' | 'pipes' | 'interceptors',
): Enhancer[] {
  const [shared, scoped] = {
    guards: [config.getGlobalGuards(), config.getGlobalRequestGuards()] as const,
    pipes: [config.getGlobalPipes(), config.getGlobalRequestPipes()] as const,
    interceptors: [config.getGlobalInterceptors(), config.getGlobalRequestInterceptors()] as const,
  }[kind];
  return [...shared, ...scoped.map(({ metatype }) => metatype ?? {})].filter(
    (enhancer) => !ownEnhancers.has(enhancer),
  );
}

/** What `@UsePipes` or one of its kin put on a tool's class, and then on its method. */
export const enhancersOn = ({ type, method }: Handler, key: string): Enhancer[] =>
  [type, method].flatMap((holder) => (Reflect.getMetadata(key, holder) ?? []) as Enhancer[]);

export const interceptorsOf = (handler: Handler, application: Application) => [
  ...globalEnhancers(application, 'interceptors'),
  ...enhancersOn(handler, INTERCEPTORS_METADATA),
];

// What `toolbind check --contract` records

/**
 * The name that Nest makes up for a mixin or a `Reflector.createDecorator` key, anew in each
 * process.
 */
const RANDOM_NAME = /^(?:[0-9a-f]{21}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/;

/** The metadata of Nest's router, of Swagger and of the compiler. */
const NOT_FOR_GUARDS = /^(__.*__|path|method|host|(design|swagger|self|scope|optional)[:/].*)$/;

export function nameOf(enhancer: Enhancer): string {
  const name = typeOf(enhancer)?.name ?? '';
  return RANDOM_NAME.test(name) ? '(mixin)' : name === 'Object' || !name ? '(unnamed)' : name;
}

/** A tool's guards, and the metadata that they may read, such as its roles. */
export function protectionOf(handler: Handler, application: Application) {
  const guards = [...globalEnhancers(application, 'guards'), ...handler.guards];
  const metadata = [handler.type, handler.method].flatMap((holder) =>
    Reflect.getMetadataKeys(holder).flatMap((key: unknown) => {
      const name = typeof key === 'symbol' ? (key.description ?? '') : String(key);
      if (NOT_FOR_GUARDS.test(name) || name.startsWith('toolbind.')) return [];
      const value = inspect(Reflect.getMetadata(key, holder), {
        breakLength: Infinity,
        compact: true,
        depth: 4,
      });
      return [`${RANDOM_NAME.test(name) ? '(unnamed)' : name}: ${value}`];
    }),
  );
  return { guards: guards.map(nameOf), metadata: metadata.sort() };
}
