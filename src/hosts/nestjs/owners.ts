// Finds the providers and controllers that have tools, and reads Nest's metadata off a tool's
// method.
import type { CanActivate, Type } from '@nestjs/common';
import { GUARDS_METADATA } from '@nestjs/common/constants.js';
import type { ModulesContainer } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';
import type { Class } from '../../../decorators/options';
import { records } from '../../../decorators/records';
import { ToolDefinitionError } from '../../core/errors';
import { classEntries } from '../../registry/class-entries';
import type { Tool } from '../../registry/tool';
import { lineageOf } from '../../runtime/classes';

/** The provider or controller that a tool runs on, and the class that declares its tools. */
export interface Owner {
  readonly type: Type;
  readonly wrapper: InstanceWrapper;
  readonly isController: boolean;
}

/** The modules to search for tools. */
export function modulesOf(
  container: ModulesContainer,
  include: readonly Type[] | undefined,
): Module[] {
  const all = [...container.values()];
  const missing = include?.find((type) => !all.some(({ metatype }) => metatype === type));
  if (missing) {
    throw new ToolDefinitionError(
      `ToolbindModule: "include" names ${missing.name}, which is not a module of this application.`,
    );
  }
  return all.filter(({ metatype }) => include?.includes(metatype) ?? true);
}

/**
 * The providers or controllers that have tools. Throws where it is unclear what one would run on.
 */
export function findOwners(modules: readonly Module[], kind: 'providers' | 'controllers'): Owner[] {
  const found = new Map<Type, Owner>();
  for (const wrapper of modules.flatMap((module) => [...module[kind].values()])) {
    const type = wrapper.isAlias ? undefined : toolClass(wrapper);
    if (!type) continue;
    const first = found.get(type)?.wrapper;
    if (!first) found.set(type, { type, wrapper, isController: kind === 'controllers' });
    else if (!first.instance || first.instance !== wrapper.instance) {
      throw new ToolDefinitionError(
        `${type.name} has tools and is provided twice, by ${first.host?.name} and by ` +
          `${wrapper.host?.name}. Provide it once and export it, or choose the modules to ` +
          'search with ToolbindModule.forRoot({ include }).',
      );
    }
  }
  return [...found.values()];
}

/**
 * The class with a provider's tools: that of its instance, or else its declared class or its token.
 * Only the token tells it for a mock, or for a request-scoped factory that has not run yet.
 */
function toolClass({ instance, metatype, token }: InstanceWrapper<unknown>): Type | undefined {
  return [classOf(instance), metatype, token].find(
    (type): type is Type => typeof type === 'function' && classEntries(type).length > 0,
  );
}

/**
 * An instance's class, read from its prototype: a provider may be a proxy that throws on any
 * property.
 */
export function classOf(instance: unknown): Type | undefined {
  if (typeof instance !== 'object' || instance === null) return undefined;
  return (Object.getPrototypeOf(instance) as { constructor?: Type } | null)?.constructor;
}

/**
 * A tool's class and method as holders of Nest's metadata, and the guards that are declared on
 * them.
 */
export interface Handler {
  type: object;
  method: object;
  guards: (CanActivate | Type<CanActivate>)[];
}

/**
 * The metadata of every version of a tool's method. Nest keeps it on the function, so an override
 * or a replacement class would inherit the tool without its guards and roles. `actual` is the
 * instance's class.
 */
export function handlerOf(
  { method, instance }: Pick<Tool, 'method' | 'instance'>,
  actual?: Class,
): Handler {
  const { type, key } = method!;
  const classes = lineageOf(actual ?? type).includes(type) ? [actual ?? type] : [type, actual!];
  const isStatic = instance !== undefined;
  const methods = classes.flatMap((owner) => methodsOf(isStatic ? owner : owner.prototype, key));
  const guardsOn = (holder: object) =>
    (Reflect.getMetadata(GUARDS_METADATA, holder) ?? []) as Handler['guards'];
  const guards = [...new Set([...classes, ...methods].flatMap(guardsOn))];
  return { type: merged(classes), method: merged(methods), guards };
}

/** The versions of a method, from the one that declares the tool to the one that runs. */
function methodsOf(nearest: object, key: string): object[] {
  const holders = lineageOf(nearest);
  const declaring = holders.findLastIndex((holder) => records.methods.get(holder)?.has(key));
  const versions = holders
    .slice(Math.max(declaring, 0))
    .flatMap((holder): unknown[] => [
      records.methods.get(holder)?.get(key)?.original,
      Object.getOwnPropertyDescriptor(holder, key)?.value,
    ]);
  return [...new Set(versions)].filter((method) => typeof method === 'function');
}

/** One function with the name of the first and the metadata of all. Later ones win. */
export function merged(functions: readonly object[]): object {
  if (functions.length === 1) return functions[0]!;
  const standIn = Object.defineProperty(() => {}, 'name', { value: (functions[0] as Class).name });
  for (const source of functions) {
    for (const key of Reflect.getMetadataKeys(source)) {
      Reflect.defineMetadata(key, Reflect.getMetadata(key, source), standIn);
    }
  }
  return standIn;
}
