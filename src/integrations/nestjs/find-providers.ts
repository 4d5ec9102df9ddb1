import type { Type } from '@nestjs/common';
import type { ModulesContainer } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';
import { ToolDefinitionError } from '../../core/errors';
import { classEntries } from '../../registry/class-entries';

/** A provider or controller with tools, and the class that declares them. */
export interface ToolProvider {
  readonly type: Type;
  readonly wrapper: InstanceWrapper;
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

/** The providers or controllers that have tools. Throws where it is unclear what one would run on. */
export function findOwners(
  modules: readonly Module[],
  kind: 'providers' | 'controllers',
): ToolProvider[] {
  const found = new Map<Type, ToolProvider>();
  for (const wrapper of modules.flatMap((module) => [...module[kind].values()])) {
    const type = wrapper.isAlias ? undefined : toolClass(wrapper);
    if (!type) continue;
    const first = found.get(type)?.wrapper;
    if (!first) found.set(type, { type, wrapper });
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

/** The token stands in for a mock, and for what a request-scoped factory has yet to make. */
function toolClass({ instance, metatype, token }: InstanceWrapper<unknown>): Type | undefined {
  return [classOf(instance), metatype, token].find(
    (type): type is Type => typeof type === 'function' && classEntries(type).length > 0,
  );
}

/** Not `instance.constructor`: a provider may be a proxy that throws on any property. */
export function classOf(instance: unknown): Type | undefined {
  if (typeof instance !== 'object' || instance === null) return undefined;
  return (Object.getPrototypeOf(instance) as { constructor?: Type } | null)?.constructor;
}
