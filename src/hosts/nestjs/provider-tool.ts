import { type CanActivate, ValidationPipe } from '@nestjs/common';
import {
  EXCEPTION_FILTERS_METADATA,
  GUARDS_METADATA,
  PIPES_METADATA,
} from '@nestjs/common/constants.js';
import { MetadataScanner } from '@nestjs/core';
import { classRecords } from '../../registry/class-entries';
import { Refusal, ToolError } from '../../core/errors';
import type { Limits } from '../../core/limits';
import type { ToolContext } from '../../core/tool-context';
import { mistake } from '../../registry/mistakes';
import type { Tool } from '../../registry/tool';
import { externalType } from '../../registry/types/named-type';
import { argumentReader, type ArgumentReader } from '../../schema/read-arguments';
import { warnOnce } from '../../runtime/messages';
import type { Application, ToolbindOptions } from './application';
import {
  type Enhancer,
  enhancersOn,
  globalEnhancers,
  interceptorsOf,
  nameOf,
  protectionOf,
  typeOf,
} from './enhancers';
import { type Handler, handlerOf, type Owner } from './owners';
import { onlyCounting, runGuards, throttlersOf, withoutCounting } from './guards';
import { isClientError } from './routes/read-response';
import { scopeOf } from './request-scope';
import { isSerializer, ToolSerializer } from './serializer';

/** A tool that runs only behind its guards, and whose outcome is read as Nest would read it. */
export function providerTool(tool: Tool, provider: Owner, application: Application): Tool {
  const { name, parameters } = tool.info;
  const handler = handlerOf(tool);
  const { type, key } = tool.method!;
  const options = classRecords(type).find((record) => record.key === key)!.tool!;
  const serializer = new ToolSerializer(handler, provider, application, options.output);
  let readBySchema: ArgumentReader | undefined;

  /**
   * Asks the guards before invalid arguments are explained: a validator may reveal that an address
   * is registered. A guard that looks at the arguments gets them as the JSON Schema alone reads
   * them.
   */
  async function assertMayLearnProblems(raw: unknown, limits: Limits, context: ToolContext) {
    const call = {
      id: context.callId,
      name,
      rawArguments: raw,
      get arguments() {
        readBySchema ??= argumentReader(externalType(parameters, { where: name }));
        return readBySchema(raw, limits);
      },
    };
    const verdict = await runGuards(call, provider, scopeOf(context), application, withoutCounting);
    if (verdict !== true) throw new Refusal('denied', verdict);
  }

  return serializer.cover({
    ...tool,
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
      // The dispatcher's `authorize` has asked the guards. Now that the call runs, throttlers count
      // it.
      const verdict = await runGuards(call, provider, scopeOf(context), application, onlyCounting);
      if (verdict !== true) throw new Refusal('denied', verdict, { retryable: true });
      try {
        return await serializer.asResponse(
          () => tool.invoke(instance, args, context, enter),
          context,
        );
      } catch (error) {
        if (!isClientError(error)) throw error;
        throw new ToolError(await serializer.messageOf(error, context), { cause: error });
      }
    },
  });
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
  // The command only warns where options or global guards that it cannot see may settle the matter.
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

/**
 * Whether a guard checks nobody's rights: a throttler, nestjs-cls's guard, or the stub that it adds
 * instead.
 */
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
