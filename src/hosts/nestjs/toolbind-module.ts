import { randomUUID } from 'node:crypto';
import {
  type DynamicModule,
  type FactoryProvider,
  Inject,
  Module,
  type ModuleMetadata,
  Scope,
} from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost, ModuleRef, ModulesContainer } from '@nestjs/core';
import { Dispatcher } from '../../index';
import { type RequestWithUser, type ToolbindOptions, UnvalidatedProperties } from './application';
import { serveMcp } from './mcp-endpoint';
import { NestDispatcher } from './nest-dispatcher';
import { SHUTDOWN_MODULES } from './shutdown';

const OPTIONS = Symbol('ToolbindOptions');
/** Gives the command, which runs no factory, the options that need none. */
export const FIXED_OPTIONS = Symbol('ToolbindFixedOptions');
export interface FixedOptions {
  options?: ToolbindOptions;
  areAll?: boolean;
}
const IMPORT_ID = Symbol('ToolbindImportId');

/** Finds the `@Tool` methods of the application's routes and providers, and provides `NestDispatcher`. */
@Module({})
export class ToolbindModule {
  /** @internal */
  constructor(
    @Inject(ModulesContainer) modules: ModulesContainer,
    @Inject(ModuleRef) private readonly moduleRef: ModuleRef,
  ) {
    // Each dispatcher keeps an order and a journal of its own, so a second would break both.
    if ([...modules.values()].filter(({ metatype }) => metatype === ToolbindModule).length > 1) {
      throw new Error('ToolbindModule is imported twice. It is global: keep one forRoot().');
    }
    if (moduleRef.introspect(NestDispatcher).scope === Scope.REQUEST) {
      throw new Error(
        'ToolbindModule.forRootAsync() injects a request-scoped provider, which would give each ' +
          'request a dispatcher of its own. Inject singletons, and pass the rest as `state`.',
      );
    }
  }

  /**
   * Nest calls this as it sets up an HTTP application's middleware.
   * @internal
   */
  configure(): void {
    const { moduleRef } = this;
    const { mcp } = moduleRef.get<ToolbindOptions>(OPTIONS);
    if (!mcp) return;
    const http = moduleRef.get(HttpAdapterHost, { strict: false });
    serveMcp(moduleRef.get(NestDispatcher), mcp, http, moduleRef.get(ApplicationConfig));
  }

  /** Import it once, in the root module. The dispatcher can then be injected anywhere. */
  static forRoot<Request = RequestWithUser>(
    options: ToolbindOptions<unknown, Request> = {},
  ): DynamicModule {
    const module = ToolbindModule.forRootAsync({ useFactory: () => options });
    module.providers!.push({ provide: FIXED_OPTIONS, useValue: () => ({ options, areAll: true }) });
    return module;
  }

  /**
   * As `forRoot`, with options that are made from other providers. A `name` rule beside the factory
   * is also seen by `toolbind list` and `check`.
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
    return {
      module: ToolbindModule,
      global: true,
      imports: [...imports, ...SHUTDOWN_MODULES],
      providers: [
        // Nest 10 merges dynamic modules that look alike, and would drop one's options in silence.
        { provide: IMPORT_ID, useValue: randomUUID() },
        { provide: OPTIONS, inject, useFactory },
        { provide: FIXED_OPTIONS, useValue: () => ({ options: { name }, areAll: false }) },
        {
          provide: NestDispatcher,
          inject: [ModulesContainer, ApplicationConfig, HttpAdapterHost, OPTIONS],
          useFactory: (
            modules: ModulesContainer,
            config: ApplicationConfig,
            http: HttpAdapterHost,
            options: ToolbindOptions,
          ) => {
            const unvalidated = new UnvalidatedProperties(options.unvalidatedProperties, config);
            return new NestDispatcher({ modules, config, http, unvalidated }, { name, ...options });
          },
        },
        { provide: Dispatcher, useExisting: NestDispatcher },
      ],
      exports: [NestDispatcher, Dispatcher],
    };
  }
}
