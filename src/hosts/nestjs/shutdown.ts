// Nest calls `onModuleDestroy` module by module, and a module that comes before ours may close the
// database under a running write. The order follows each module's distance from the root: upwards in
// Nest 10, and downwards since. So one module at each end drains the dispatcher.
import { Inject, Module, type Type } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { NestDispatcher } from './nest-dispatcher';

export const SHUTDOWN_MODULES: Type[] = [-Infinity, Infinity].map((distance) => {
  @Module({})
  class ToolbindShutdown {
    constructor(
      @Inject(ModulesContainer) modules: ModulesContainer,
      @Inject(NestDispatcher) private readonly dispatcher: NestDispatcher,
    ) {
      for (const module of modules.values()) {
        if (module.metatype === ToolbindShutdown) module.distance = distance;
      }
    }

    onModuleDestroy(): Promise<void> {
      return this.dispatcher.shutDown();
    }
  }
  return ToolbindShutdown;
});
