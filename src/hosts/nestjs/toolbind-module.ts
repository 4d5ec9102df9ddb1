import type { DynamicModule, FactoryProvider, ModuleMetadata, Provider } from '@nestjs/common';
import { Dispatcher } from '../../index';
import type { RequestWithUser, ToolbindOptions } from './application';
import { wiring } from './host';
import { NestDispatcher } from './nest-dispatcher';
import type { FixedOptions, OptionsFactory } from './wiring';

/**
 * Finds the `@Tool` methods of the application's routes and providers, and provides
 * `NestDispatcher`.
 */
export class ToolbindModule {
  /** Import it once, in the root module. The dispatcher can then be injected anywhere. */
  static forRoot<Request = RequestWithUser>(
    options: ToolbindOptions<unknown, Request> = {},
  ): DynamicModule {
    return moduleOf(
      [],
      { useFactory: () => options },
      { options: options as ToolbindOptions, areAll: true },
    );
  }

  /**
   * As `forRoot`, with options from a factory that injects only singletons. Give a `name` rule
   * beside the factory, where `toolbind list` and `check` see it too.
   */
  static forRootAsync<Request = RequestWithUser>({
    imports = [],
    inject,
    useFactory,
    name,
  }: Pick<ModuleMetadata, 'imports'> &
    Pick<ToolbindOptions, 'name'> &
    Pick<
      FactoryProvider<ToolbindOptions<unknown, Request>>,
      'inject' | 'useFactory'
    >): DynamicModule {
    return moduleOf(imports, { inject, useFactory }, { options: { name }, areAll: false });
  }
}

/**
 * `imports` and `providers` are getters, since `forRoot` may be called while Nest is still loading.
 */
function moduleOf(
  imports: NonNullable<ModuleMetadata['imports']>,
  factory: OptionsFactory,
  fixed: FixedOptions,
): DynamicModule {
  let providers: Provider[] | undefined;
  return {
    module: ToolbindModule,
    global: true,
    get imports() {
      return [...imports, ...wiring().LIFECYCLE_MODULES];
    },
    get providers() {
      return (providers ??= wiring().providersOf(factory, fixed));
    },
    exports: [NestDispatcher, Dispatcher],
  };
}
