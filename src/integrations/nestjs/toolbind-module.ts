import {
  type DynamicModule,
  type FactoryProvider,
  Module,
  type ModuleMetadata,
} from '@nestjs/common';
import { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import { Dispatcher } from '../../dispatch/dispatcher';
import { NestDispatcher } from './nest-dispatcher';
import type { ToolbindOptions } from './options';

const OPTIONS = Symbol('ToolbindOptions');

/** Finds the `@Tool` methods of the application's providers, and provides `NestDispatcher`. */
@Module({})
export class ToolbindModule {
  /** Import it once, in the root module. The dispatcher can then be injected anywhere. */
  static forRoot(options: ToolbindOptions = {}): DynamicModule {
    return ToolbindModule.forRootAsync({ useFactory: () => options });
  }

  /** As `forRoot`, with options that are made from other providers. */
  static forRootAsync({
    imports,
    inject,
    useFactory,
  }: Pick<ModuleMetadata, 'imports'> &
    Pick<FactoryProvider<ToolbindOptions>, 'inject' | 'useFactory'>): DynamicModule {
    return {
      module: ToolbindModule,
      global: true,
      imports,
      providers: [
        { provide: OPTIONS, inject, useFactory },
        {
          provide: NestDispatcher,
          inject: [ModulesContainer, ApplicationConfig, OPTIONS],
          useFactory: (
            modules: ModulesContainer,
            config: ApplicationConfig,
            options: ToolbindOptions,
          ) => new NestDispatcher(modules, config, options),
        },
        { provide: Dispatcher, useExisting: NestDispatcher },
      ],
      exports: [NestDispatcher, Dispatcher],
    };
  }
}
