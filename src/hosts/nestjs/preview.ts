// Reads an application for the command, in Nest's preview mode, which constructs no provider.
import type { Type } from '@nestjs/common';
import {
  ApplicationConfig,
  HttpAdapterHost,
  MetadataScanner,
  ModulesContainer,
  NestFactory,
} from '@nestjs/core';
import { methodRecord } from '../../../decorators/records';
import { ToolRegistry } from '../../index';
import { classRecords } from '../../registry/class-entries';
import type { ToolEntry } from '../../registry/tool';
import { type Application, type ToolbindOptions, UnvalidatedProperties } from './application';
import { ApplicationTools } from './application-tools';
import { restoreMappedFields, useApiProperties } from './documented-properties';
import { modulesOf } from './owners';
import { holderOf, routeHandlerOf } from './routes/checkpoints';
import { routeEntries } from './routes/route-tool';
import { FIXED_OPTIONS, type FixedOptions } from './wiring';

/** The tools of a root module, to be read and not run. */
export async function inspectModule(root: Type): Promise<ToolRegistry> {
  const { application, options } = await preview(root);
  const tools = new ApplicationTools(application, options);
  tools.search();
  tools.settle();
  return ToolRegistry.over(tools);
}

/** An entry for every route, as if each that lacks `@Tool` had a bare one. Names may repeat. */
export async function inspectRoutes(root: Type): Promise<ToolEntry[]> {
  const { application, options } = await preview(root);
  useApiProperties();
  restoreMappedFields();
  const wrappers = modulesOf(application.modules, options.include).flatMap((module) => [
    ...module.controllers.values(),
  ]);
  const byClass = new Map(wrappers.map((wrapper) => [wrapper.metatype as Type, wrapper]));
  return [...byClass].flatMap(([type, wrapper]) => {
    const decorated = classRecords(type)
      .filter(({ tool }) => tool)
      .map(({ key }) => key);
    for (const key of new MetadataScanner().getAllMethodNames(type.prototype as object)) {
      if (!routeHandlerOf(type, key) || decorated.includes(key)) continue;
      methodRecord(holderOf(type, key), key).tool = {};
    }
    return routeEntries({ type, wrapper, isController: true }, application, options);
  });
}

async function preview(
  root: Type,
): Promise<{ application: Application; options: ToolbindOptions }> {
  const settings = { preview: true, logger: false, abortOnError: false } as const;
  const modules = (await NestFactory.createApplicationContext(root, settings)).get(
    ModulesContainer,
  );
  const fixed = [...modules.values()].find((module) => module.providers.has(FIXED_OPTIONS));
  const { options = {}, areAll = true } =
    fixed?.getProviderByKey<() => FixedOptions>(FIXED_OPTIONS).instance() ?? {};
  const config = configOf(modules);
  const unvalidated = new UnvalidatedProperties(options.unvalidatedProperties, config);
  const http = new HttpAdapterHost();
  return {
    application: { modules, config, http, unvalidated, preview: { lacksOptions: !areAll } },
    options,
  };
}

/**
 * The enhancers that modules make global. A class stands for its instance, and a factory's is
 * unknown.
 */
function configOf(modules: ModulesContainer): ApplicationConfig {
  const config = new ApplicationConfig();
  const lists: Record<string, unknown[] | undefined> = {
    APP_GUARD: config.getGlobalGuards(),
    APP_PIPE: config.getGlobalPipes(),
    APP_INTERCEPTOR: config.getGlobalInterceptors(),
  };
  for (const { providers, injectables } of modules.values()) {
    // Only a token's first word is compared, since Nest adds a random suffix.
    for (const [token, wrapper] of new Map([...providers, ...injectables])) {
      const list = typeof token === 'string' ? lists[token.split(' ')[0]!] : undefined;
      const target: unknown = wrapper.isAlias
        ? wrapper.inject?.[0]
        : wrapper.inject
          ? undefined
          : wrapper.metatype;
      const enhancer: unknown = typeof target === 'function' ? target : wrapper.instance;
      if (enhancer) list?.push(enhancer);
    }
  }
  return config;
}
