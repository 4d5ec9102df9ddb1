import type { Class } from '../../decorators/options';
import type { MethodRecord } from '../../decorators/records';
import { buildAll, mistake } from './mistakes';
import { warnOfSkippedPipes } from './warnings';

/** Where every parameter decorator of Nest, which need not be installed, records itself. */
const ROUTE_ARGUMENTS = '__routeArguments__';

/** Where `@Get` and its kin record a route's path. */
const ROUTE_PATH = 'path';

/** The keys of `@Body`, `@Query` and `@Param`. `@Args` and `@Payload` have the number of `@Body`. */
const SENT_BY_CALLER = /^[345]:/;

type RouteArguments = Record<string, { index: number; pipes?: unknown[] }>;

/**
 * Refuses a method that Nest would give a user, a request or a header. Only Nest can fill such an
 * argument, and a model that supplied it could act as anybody.
 */
export function refuseNestParameters(record: MethodRecord, type: Class, origin: string): void {
  const { holder, key, params, contexts, tool = {} } = record;
  const owner = typeof holder === 'function' ? holder.constructor : type;
  const decorated = (Reflect.getMetadata(ROUTE_ARGUMENTS, owner, key) ?? {}) as RouteArguments;
  const declared = 'input' in tool ? [0] : params.map(({ index }) => index);
  const isRoute = [record.original, Reflect.get(holder, key) as unknown].some(
    (method) => typeof method === 'function' && Reflect.hasMetadata(ROUTE_PATH, method),
  );
  const inOrder = Object.entries(decorated).sort(([, a], [, b]) => a.index - b.index);

  buildAll(inOrder, ([kind, { index, pipes = [] }]) => {
    if (contexts.includes(index)) return;
    const site = { where: `${origin}, argument ${index + 1}` };
    const useRoute = "Put @Tool on a controller's route and call it through ToolbindModule";
    if (!SENT_BY_CALLER.test(kind)) {
      throw mistake(
        site,
        `Nest fills it from the request, so a model must not supply it. ${useRoute}, or take ` +
          '@Context() in its place and read the user from context.state.',
      );
    }
    // A route's guards would be skipped too. Any other method has always run without its pipes.
    if (isRoute && (pipes.length > 0 || !declared.includes(index))) {
      throw mistake(site, `only Nest can run its route. Call the tool through ToolbindModule.`);
    }
    if (pipes.length > 0) warnOfSkippedPipes(site.where);
  });
}
