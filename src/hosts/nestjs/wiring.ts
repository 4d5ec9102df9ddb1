// What `ToolbindModule` consists of: its providers, and the modules that Nest calls at start and
// end.
import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import {
  type FactoryProvider,
  Inject,
  Logger,
  Module,
  type Provider,
  Scope,
  type Type,
} from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost, ModuleRef, ModulesContainer } from '@nestjs/core';
import { Dispatcher, type DispatcherOptions, type ToolCall, ToolRegistry } from '../../index';
import {
  type Application,
  type RequestWithUser,
  type ToolbindOptions,
  UnvalidatedProperties,
} from './application';
import { ApplicationTools } from './application-tools';
import { handlerOf } from './owners';
import { counting, oneRefuses, runGuards, withoutCounting } from './guards';
import { serveMcp } from './mcp-endpoint';
import { NestDispatcher } from './nest-dispatcher';
import { RequestScope, scopeOf } from './request-scope';

const logger = new Logger('Toolbind');

const OPTIONS = Symbol('ToolbindOptions');
const IMPORT_ID = Symbol('ToolbindImportId');
/** The token of a function that gives the `FixedOptions`. */
export const FIXED_OPTIONS = Symbol('ToolbindFixedOptions');

export type OptionsFactory = Pick<FactoryProvider, 'inject' | 'useFactory'>;

/** The options that are known without running a factory, which the command never does. */
export interface FixedOptions {
  options: ToolbindOptions;
  areAll: boolean;
}

export function providersOf(factory: OptionsFactory, fixed: FixedOptions): Provider[] {
  return [
    // Nest 10 merges dynamic modules that look alike, and would drop one's options in silence.
    { provide: IMPORT_ID, useValue: randomUUID() },
    { provide: OPTIONS, ...factory },
    { provide: FIXED_OPTIONS, useValue: () => fixed },
    {
      provide: NestDispatcher,
      inject: [ModulesContainer, ApplicationConfig, HttpAdapterHost, OPTIONS],
      useFactory(
        modules: ModulesContainer,
        config: ApplicationConfig,
        http: HttpAdapterHost,
        options: ToolbindOptions,
      ) {
        const unvalidated = new UnvalidatedProperties(options.unvalidatedProperties, config);
        const { name } = fixed.options;
        return createDispatcher({ modules, config, http, unvalidated }, { name, ...options });
      },
    },
    { provide: Dispatcher, useExisting: NestDispatcher },
  ];
}

function createDispatcher(application: Application, options: ToolbindOptions): NestDispatcher {
  const tools = new ApplicationTools(application, options);
  const { name: _name, providersSkip: _skipped, principal, ...shared } = options;
  const { authorize = () => true, onError = logError } = options;

  const guardsThenAuthorize: DispatcherOptions['authorize'] = async (call, context) => {
    const owner = tools.ownerOf(call.name);
    // A tool added with `register` may have taken the name of one of the application's.
    const isOurs =
      owner && tools.find(call.name)?.origin === dispatcher.registry.find(call.name)?.origin;
    // A route's guards run as part of its request.
    if (isOurs && owner.isController) return authorize(call, context);
    const provider = owner?.isController ? undefined : owner;
    // A throttler counts a provider's tool when it runs. A registered tool can be counted only
    // here.
    const ask = isOurs ? withoutCounting : counting;
    const verdict = await runGuards(call, provider, scopeOf(context), application, ask);
    return verdict === true ? authorize(call, context) : verdict;
  };

  const dispatcher: NestDispatcher = new NestDispatcher(
    {
      ...shared,
      onError,
      authorize: guardsThenAuthorize,
      registry: ToolRegistry.over(tools),
      host: new RequestScope(),
      resolve: (_type, context) =>
        scopeOf(context).instanceOf(tools.ownerOf(context.tool.name)!.wrapper),
    },
    {
      optionsFor: (request, response) => ({
        host: new RequestScope(request, response),
        principal: principal && (() => principalOf(request as RequestWithUser, principal)),
      }),
      async refusedTools(request, guards, response) {
        const scope = new RequestScope(request, response);
        const refused = new Set<string>();
        for (const { name, tool } of tools.list()) {
          const owner = tools.ownerOf(name)!;
          if (await oneRefuses(guards, handlerOf(tool()), owner, scope, application))
            refused.add(name);
        }
        return refused;
      },
      start() {
        try {
          tools.settle();
          dispatcher.registry.toolInfos();
        } finally {
          // The report also follows a mistake, whose cause may be a DTO without any validator.
          application.unvalidated.report();
        }
      },
    },
  );
  // The search starts only now, or the dispatcher would read the tools before their providers
  // exist.
  tools.search();
  return dispatcher;
}

/** What `principal` gives for a request. If that fails for want of a user, the error says so. */
function principalOf(
  request: RequestWithUser,
  principal: NonNullable<ToolbindOptions['principal']>,
) {
  if (request.user) return principal(request);
  let cause: unknown;
  try {
    const named = principal(request);
    if (named != null) return named;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    cause = error;
  }
  // No TypeError, which the dispatcher would take for a missing `state`.
  throw new Error(
    '"principal" found no user: the request given to forRequest() has no `user`. Put your ' +
      'authentication guard on the route that calls it. In a job, pass { user, headers }.',
    { cause },
  );
}

function logError(error: unknown, { name }: ToolCall): void {
  logger.error(`The call to ${JSON.stringify(name)} failed: ${inspect(error)}`);
}

/** Refuses a set-up with more than one dispatcher, and mounts the MCP endpoint. */
@Module({})
class ToolbindStart {
  constructor(
    @Inject(ModulesContainer) modules: ModulesContainer,
    @Inject(ModuleRef) private readonly moduleRef: ModuleRef,
  ) {
    // Each dispatcher keeps an order and a journal of its own, so a second would break both.
    if ([...modules.values()].filter(({ providers }) => providers.has(OPTIONS)).length > 1) {
      throw new Error('ToolbindModule is imported twice. It is global: keep one forRoot().');
    }
    if (moduleRef.introspect(NestDispatcher).scope === Scope.REQUEST) {
      throw new Error(
        'ToolbindModule.forRootAsync() injects a request-scoped provider, which would give each ' +
          'request a dispatcher of its own. Inject singletons, and pass the rest as `state`.',
      );
    }
  }

  /** Nest calls this as it sets up an HTTP application's middleware. */
  configure(): void {
    const get = <T>(token: Type<T> | symbol) => this.moduleRef.get<T>(token, { strict: false });
    const { mcp } = get<ToolbindOptions>(OPTIONS);
    if (mcp) serveMcp(get(NestDispatcher), mcp, get(HttpAdapterHost), get(ApplicationConfig));
  }
}

const drains = new WeakMap<NestDispatcher, Promise<void>>();

async function drain(dispatcher: NestDispatcher): Promise<void> {
  const { unfinished } = await dispatcher.drain();
  if (unfinished > 0) logger.error(`Shutting down with ${unfinished} unfinished writes.`);
}

/**
 * A module that waits for the running writes when the application closes. Nest destroys modules by
 * their `distance` from the root, and one that came before this might close the database.
 */
function shutdownModuleAt(distance: number): Type {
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
      const { dispatcher } = this;
      if (!drains.has(dispatcher)) drains.set(dispatcher, drain(dispatcher));
      return drains.get(dispatcher)!;
    }
  }
  return ToolbindShutdown;
}

/** One shutdown module stands at each end, since Nest 11 reversed the order that Nest 10 has. */
export const LIFECYCLE_MODULES = [ToolbindStart, ...[-Infinity, Infinity].map(shutdownModuleAt)];
