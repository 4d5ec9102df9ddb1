// Nest's guards, pipes, interceptors and filters: which of them apply to a tool.
import { inspect } from 'node:util';
import { type CanActivate, ClassSerializerInterceptor, type Type } from '@nestjs/common';
import { INTERCEPTORS_METADATA } from '@nestjs/common/constants.js';
import type { ToolRecord } from '../../../decorators/records';
import { readOutput } from '../../registry/output';
import type { Tool } from '../../registry/tool';
import { isDtoClass } from '../../registry/types/named-type';
import type { Application } from './application';
import { classOf, type Handler } from './find-providers';

/** The checkpoints that toolbind has added to an application, which therefore protect nothing. */
export const ownEnhancers = new WeakSet<object>();

/** An instance or, where Nest builds one for each request or has built none, a class. */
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

// Contracts

/** Nest gives a mixin, and a key from `Reflector.createDecorator`, another name in each process. */
const RANDOM_NAME = /^(?:[0-9a-f]{21}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/;

/** The metadata of Nest's router, of Swagger and of the compiler. */
const NOT_FOR_GUARDS = /^(__.*__|path|method|host|(design|swagger|self|scope|optional)[:/].*)$/;

export function nameOf(enhancer: Enhancer): string {
  const name = typeOf(enhancer)?.name ?? '';
  return RANDOM_NAME.test(name) ? '(mixin)' : name === 'Object' || !name ? '(unnamed)' : name;
}

/** A tool's guards, and the metadata that they may read, such as its roles. */
export function protectionOf(handler: Handler, application: Application) {
  const guards: (CanActivate | Enhancer)[] = [
    ...globalEnhancers(application, 'guards'),
    ...handler.guards,
  ];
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

// ClassSerializerInterceptor

const SERIALIZE_OPTIONS = 'class_serializer:options';

export const isSerializer = (enhancer: Enhancer) =>
  enhancer instanceof ClassSerializerInterceptor ||
  typeOf(enhancer)?.prototype instanceof ClassSerializerInterceptor ||
  enhancer === ClassSerializerInterceptor;

export const interceptorsOf = (handler: Handler, application: Application) => [
  ...globalEnhancers(application, 'interceptors'),
  ...enhancersOn(handler, INTERCEPTORS_METADATA),
];

/** What `@SerializeOptions` says for a tool. */
export const serializeOptionsOf = ({ type, method }: Handler) =>
  (Reflect.getMetadata(SERIALIZE_OPTIONS, method) ??
    Reflect.getMetadata(SERIALIZE_OPTIONS, type)) as { type?: unknown } | undefined;

/** Whether a serializer would take what a tool returned for its `output` class. */
export function isOutputClass(returned: unknown, output: unknown, handler: Handler): boolean {
  const dto: unknown = [output].flat()[0];
  if (!isDtoClass(dto)) return false;
  const isInstance = (item: unknown) => item instanceof (dto as Type);
  return serializeOptionsOf(handler)?.type === dto || [returned].flat().every(isInstance);
}

/**
 * The check of a tool's `output` class applies its decorators. A value that is `mark`ed has been
 * through them, with the serializer's groups, and is only held to the class's schema.
 */
export function serializedOutput(
  tool: Pick<Tool, 'info' | 'checkOutput'>,
  { output }: ToolRecord,
  origin: string,
) {
  const marked = new WeakSet<object>();
  const mark = (value: unknown) => (Object(value) === value && marked.add(value as object), value);
  const { checkOutput, info } = tool;
  if (!checkOutput || !isDtoClass([output].flat()[0])) return { mark, members: {} };
  const bySchema = readOutput(info.output, origin).checkOutput!;
  const check: Tool['checkOutput'] = (value, limits) =>
    (marked.has(value as object) ? bySchema : checkOutput)(value, limits);
  return { mark, members: { checkOutput: check } };
}
