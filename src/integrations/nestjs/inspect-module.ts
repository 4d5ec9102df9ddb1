import type { Type } from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost, ModulesContainer, NestFactory } from '@nestjs/core';
import { ToolRegistry } from '../../index';
import { ApplicationTools } from './application-tools';
import type { ToolbindOptions } from './options';
import { FIXED_OPTIONS } from './toolbind-module';
import { UnvalidatedProperties } from './unvalidated-properties';

/** The tools of a root module, to be read and not run. None of its providers is constructed. */
export async function inspectModule(root: Type): Promise<ToolRegistry> {
  const preview = { preview: true, logger: false, abortOnError: false } as const;
  const modules = (await NestFactory.createApplicationContext(root, preview)).get(ModulesContainer);
  const fixed = [...modules.values()].find((module) => module.providers.has(FIXED_OPTIONS));
  const options = fixed?.getProviderByKey<() => ToolbindOptions>(FIXED_OPTIONS).instance() ?? {};
  const [config, http] = [new ApplicationConfig(), new HttpAdapterHost()];
  const unvalidated = new UnvalidatedProperties(options.unvalidatedProperties, config);
  const tools = new ApplicationTools({ modules, config, http, unvalidated }, options);
  tools.search();
  tools.settle();
  return ToolRegistry.over(tools);
}
