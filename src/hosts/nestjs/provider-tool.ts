import {
  type CanActivate,
  ClassSerializerInterceptor,
  HttpException,
  type NestInterceptor,
  type Type,
  ValidationPipe,
} from '@nestjs/common';
import {
  EXCEPTION_FILTERS_METADATA,
  GUARDS_METADATA,
  PIPES_METADATA,
} from '@nestjs/common/constants.js';
import { MetadataScanner, Reflector } from '@nestjs/core';
import { defer, lastValueFrom } from 'rxjs';
import { classRecords } from '../../registry/class-entries';
import { Refusal, ToolError } from '../../core/errors';
import type { Limits } from '../../core/limits';
import type { ToolContext } from '../../core/tool-context';
import { ToolContent } from '../../core/tool-content';
import { mistake } from '../../registry/mistakes';
import type { Tool } from '../../registry/tool';
import { externalType } from '../../registry/types/named-type';
import { finalValue } from '../../results';
import { argumentReader, type ArgumentReader } from '../../schema/read-arguments';
import { warnOnce } from '../../runtime/messages';
import type { Application, ToolbindOptions } from './application';
import {
  type Enhancer,
  enhancersOn,
  globalEnhancers,
  interceptorsOf,
  isSerializer,
  nameOf,
  protectionOf,
  serializedOutput,
  serializeOptionsOf,
  typeOf,
  isOutputClass,
} from './enhancers';
import { type Handler, handlerOf, type ToolProvider } from './find-providers';
import { contextOf, onlyCounting, runGuards, throttlersOf, withoutCounting } from './guards';
import { readableError } from './routes/read-response';
import { type RequestScope, scopeOf } from './request-scope';

/** A tool that runs only behind its guards, and whose outcome is read as Nest would read it. */
export function providerTool(tool: Tool, provider: ToolProvider, application: Application): Tool {
  const { name, parameters } = tool.info;
  const handler = handlerOf(tool);
  const { type, key } = tool.method!;
  const options = classRecords(type).find((record) => record.key === key)!.tool!;
  const output = serializedOutput(tool, options, name);
  let readBySchema: ArgumentReader | undefined;

  /**
   * A validator may know what the caller must not, such as that an address is registered. A guard
   * that looks at the arguments gets them as the JSON Schema alone reads them.
   */
  async function assertMayLearnProblems(raw: unknown, limits: Limits, context: ToolContext) {
    const call = {
      ...{ id: context.callId, name, rawArguments: raw },
      get arguments() {
        readBySchema ??= argumentReader(externalType(parameters, { where: name }));
        return readBySchema(raw, limits);
      },
    };
    const verdict = await runGuards(call, provider, scopeOf(context), application, withoutCounting);
    if (verdict !== true) throw new Refusal('denied', verdict);
  }

  /** The value that `give` gives, without what the application's serializer hides. */
  async function asOverHttp(give: () => unknown, context: ToolContext): Promise<unknown> {
    let returned: unknown;
    const run = async () => (returned = await finalValue(give()));
    const value = await serialized(run, handler, provider, scopeOf(context), application);
    // The message of a returned error reaches the model, which that of a 5xx must not.
    if (returned instanceof HttpException) throw returned;
    if (value === returned || returned instanceof Error || returned instanceof ToolContent)
      return returned;
    return isOutputClass(returned, options.output, handler) ? output.mark(value) : value;
  }

  const { reconcile } = tool;
  return {
    ...tool,
    ...output.members,
    ...(reconcile && {
      async reconcile(instance, args, context) {
        const found = await reconcile(instance, args, context);
        if (typeof found === 'string') return found;
        return { result: await asOverHttp(() => found.result, context) };
      },
    }),
    contract: { ...tool.contract, ...protectionOf(handler, application) },

    async read(raw, limits, context) {
      try {
        return await tool.read(raw, limits, context);
      } catch (error) {
        const isInvalid = error instanceof Refusal && error.code === 'invalid_arguments';
        if (isInvalid && context) await assertMayLearnProblems(raw, limits, context);
        throw error;
      }
    },

    async invoke(instance, args, context, enter) {
      const call = { id: context.callId, name, arguments: args, rawArguments: undefined };
      const verdict = await runGuards(call, provider, scopeOf(context), application, onlyCounting);
      if (verdict !== true) throw new Refusal('denied', verdict, { retryable: true });
      try {
        return await asOverHttp(() => tool.invoke(instance, args, context, enter), context);
      } catch (error) {
        const message = readableError(error);
        throw message === undefined ? error : new ToolError(message, { cause: error });
      }
    },
  };
}

/**
 * What `run` gives, with the fields that the application's `ClassSerializerInterceptor` would send.
 * One without options is left out: toolbind applies the same decorators to every result.
 */
async function serialized(
  run: () => Promise<unknown>,
  handler: Handler,
  { wrapper }: ToolProvider,
  scope: RequestScope,
  application: Application,
): Promise<unknown> {
  const hasOwnOptions = serializeOptionsOf(handler) !== undefined;
  const stated = interceptorsOf(handler, application).filter(isSerializer);
  if (stated.length === 0 && hasOwnOptions)
    stated.push(new ClassSerializerInterceptor(new Reflector()));
  const context = contextOf([scope.request, scope.response], handler.type, handler.method);

  let next = run;
  for (const enhancer of stated.reverse()) {
    const serializer = (
      typeof enhancer === 'function'
        ? await scope.enhancerOf(enhancer as Type, wrapper.host!)
        : enhancer
    ) as NestInterceptor & { defaultOptions?: object };
    const isPlain =
      typeOf(serializer) === ClassSerializerInterceptor &&
      Object.keys(serializer.defaultOptions ?? {}).length === 0;
    if (isPlain && !hasOwnOptions) continue;
    const inner = next;
    next = async () =>
      lastValueFrom(await serializer.intercept(context, { handle: () => defer(inner) }));
  }
  return next();
}

/** Throws if a provider's tool would run without what protects the application's routes. */
export function assertNothingSkipped(
  tool: Tool,
  where: string,
  application: Application,
  { authorize, providersSkip = [] }: Pick<ToolbindOptions, 'authorize' | 'providersSkip'>,
): void {
  const handler = handlerOf(tool);
  const isMeant = (enhancer: Enhancer) =>
    // toolbind validates the arguments itself, and runs a serializer.
    typeOf(enhancer) === ValidationPipe ||
    isSerializer(enhancer) ||
    [enhancer, typeOf(enhancer), nameOf(enhancer)].some((one) => providersSkip.includes(one!));
  const skipped = [
    ...interceptorsOf(handler, application),
    ...globalEnhancers(application, 'pipes'),
    ...enhancersOn(handler, PIPES_METADATA),
    ...enhancersOn(handler, EXCEPTION_FILTERS_METADATA),
  ].filter((enhancer) => !isMeant(enhancer));
  const names = [...new Set(skipped.map(nameOf))];
  const { preview } = application;
  const problems: string[] = [];
  // What a preview cannot see may settle the matter, so there it is left to the start to decide.
  const report = (problem: string, isCertain: boolean) =>
    isCertain
      ? problems.push(problem)
      : warnOnce('TOOLBIND_NEST_PREVIEW', `${where} may stop the start: ${problem}`);

  if (names.length > 0) {
    const list = names.map((name) => `'${name}'`).join(', ');
    report(
      `a provider's tool does not go through ${names.join(' or ')}. Put @Tool on a route, where ` +
        `they apply. If it needs none of them, give ToolbindModule providersSkip: [${list}].`,
      !preview?.lacksOptions,
    );
  }
  if (!authorize && !isCovered(handler, application) && guardsItsRoutes(application)) {
    report(
      'this application guards its routes, but no guard covers this tool. Put @Tool on the route, ' +
        'or add @UseGuards(YourGuard). If every user may call it, say so with an empty @UseGuards().',
      !preview,
    );
  }
  if (problems.length > 0) throw mistake({ where }, problems.join(`\n${where}: `));
}

const hasGuards = (holder: object) => Reflect.hasMetadata(GUARDS_METADATA, holder);

/** A throttler lets everyone in. So do nestjs-cls's guard, and the plain object that it adds in its place. */
const letsAllIn = (guard: Enhancer) =>
  Boolean(throttlersOf(guard)) || nameOf(guard) === 'ClsGuard' || seesNoRequest(guard);

const seesNoRequest = (guard: Enhancer) =>
  (typeOf(guard) ?? Object) === Object && (guard as CanActivate).canActivate.length === 0;

const isCovered = ({ type, method }: Handler, application: Application) =>
  [type, method].some(hasGuards) ||
  globalEnhancers(application, 'guards').some((guard) => !letsAllIn(guard));

function guardsItsRoutes({ modules }: Application): boolean {
  const controllers = [...modules.values()].flatMap((module) => [...module.controllers.values()]);
  return controllers.some(({ metatype }) => {
    const prototype = metatype!.prototype as Record<string, object>;
    const methods = new MetadataScanner()
      .getAllMethodNames(prototype)
      .map((key) => prototype[key]!);
    return [metatype!, ...methods].some(hasGuards);
  });
}
