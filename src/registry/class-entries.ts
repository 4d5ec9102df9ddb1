import type { Class } from '../../decorators/options';
import { type MethodRecord, records } from '../../decorators/records';
import { adoptStandardRecords } from '../../decorators/standard';
import { ToolDefinitionError } from '../core/errors';
// Loaded with the package, since that shares this copy's record of `@Exclude` with other copies.
import '../metadata/transformer-storages';
import { lineageOf } from '../runtime/classes';
import { onFirstCall } from '../runtime/on-first-call';
import type { ValueType } from '../schema/model';
import { assertProtectionsKept, checkOptions } from './check-tool';
import { declareTool, inputType } from './declare-tool';
import { parseDocBlock } from './doc-block';
import { hints, type MethodHints, untilHinted } from './hints';
import { buildAll, mistake } from './mistakes';
import type { Signature } from './read-signature';
import { brokenEntry, mapEntry, type ToolEntry, type Tool } from './tool';
import { OMIT_UNVALIDATED, type UnvalidatedPolicy } from './types/declaration';

/** The decorated methods that a class declares or inherits. The nearest declaration counts. */
export function classRecords(type: Class): MethodRecord[] {
  lineageOf(type).forEach(adoptStandardRecords);
  return [type.prototype, type].flatMap((holder) => {
    const declared = lineageOf(holder ?? {}).flatMap((link) => [
      ...(records.methods.get(link) ?? []),
    ]);
    return [...new Map<string, MethodRecord>(declared).values()];
  });
}

const caches = new WeakMap<UnvalidatedPolicy, WeakMap<Class, ToolEntry[]>>();

/** The tools of a class. */
export function classEntries(type: Class, unvalidated = OMIT_UNVALIDATED): ToolEntry[] {
  const cache = caches.get(unvalidated) ?? new WeakMap<Class, ToolEntry[]>();
  caches.set(unvalidated, cache);
  const entries =
    cache.get(type) ?? classRecords(type).map((record) => methodEntry(record, type, unvalidated));
  cache.set(type, entries);
  return entries;
}

/** The tools of an instance's class, run on that instance. */
export function instanceEntries(instance: object): ToolEntry[] {
  return classEntries(instance.constructor ?? Object).map((entry) =>
    mapEntry(entry, (tool) => (tool.service ? { ...tool, service: undefined, instance } : tool)),
  );
}

export const declaringClass = ({ holder }: MethodRecord) =>
  (typeof holder === 'function' ? holder : holder.constructor) as Class;

/** A decorated method as `type` offers it, which may have inherited it. */
export function methodEntry(
  record: MethodRecord,
  type: Class,
  unvalidated = OMIT_UNVALIDATED,
): ToolEntry {
  const origin = `${type.name}.${record.key}`;
  if (!record.tool) {
    const stray = record.params.length > 0 ? '@Param' : record.parallel ? '@Parallel' : '@Context';
    return brokenEntry(
      record.key,
      origin,
      `${origin} has ${stray} but no @Tool. Add @Tool('What it does.').`,
    );
  }
  const name = record.tool.name ?? record.key;
  return {
    name,
    origin,
    method: { type, key: record.key },
    tool: untilHinted(() => buildTool(record, type, name, origin, unvalidated)),
  };
}

function buildTool(
  record: MethodRecord,
  type: Class,
  name: string,
  origin: string,
  unvalidated: UnvalidatedPolicy,
): Tool {
  const { holder, key, tool: options = {} } = record;
  if (!Object.hasOwn(holder, key)) {
    throw new ToolDefinitionError(
      `${origin} is a property, and @Tool needs a method. Make it one.`,
    );
  }
  checkOptions('@Tool', options, origin);
  assertInheritedProtectionsKept(record, origin);
  const hinted = hints.methods.get(holder)?.get(key);
  refuseNestParameters(record, type, origin, hinted);
  if ('query' in options || 'body' in options) {
    throw mistake(
      { where: origin },
      '"query" and "body" are for a route that is called through ToolbindModule. Write "input".',
    );
  }
  const { parameters, read, bindings } =
    'input' in options
      ? inputSignature(record, inputType(options, origin, unvalidated), origin)
      : readSignature(record, origin, parameterHints(record, hinted), unvalidated);
  const declared = declareTool(options, {
    name,
    origin,
    parameters,
    read,
    isParallel: isParallel(record, type),
    comment: hinted?.description,
    returns: hinted?.returns,
  });
  const isStatic = typeof holder === 'function';
  return {
    ...declared,
    method: { type, key },
    instance: isStatic ? type : undefined,
    service: isStatic ? undefined : type,
    invoke(instance, args, context, enter) {
      const target = instance as Record<string, (...values: unknown[]) => unknown>;
      if (typeof target?.[key] !== 'function') {
        throw new ToolDefinitionError(
          `${origin}: "resolve" must return an instance of ${type.name}.`,
        );
      }
      enter();
      return target[key](...bindings.map((bind) => bind(args, context)));
    },
  };
}

/** Its modules load only for a tool without an `input`. */
const readSignature = onFirstCall(
  () => (require('./read-signature') as typeof import('./read-signature')).readSignature,
);

/** The signature of a method whose tool has an `input`. */
function inputSignature(
  { params, contexts, arity }: MethodRecord,
  parameters: ValueType,
  where: string,
): Signature {
  if (params.length > 0 || contexts.some((index) => index !== 1) || arity > 2) {
    throw mistake(
      { where },
      'with "input", the method takes (input, context) and has no @Param. Change it, or remove "input".',
    );
  }
  return { parameters, bindings: [(args) => args, (_args, context) => context] };
}

/** Throws if a new `@Tool` drops an inherited protection. It replaces the old one whole, even to reword it. */
export function assertInheritedProtectionsKept(record: MethodRecord, origin: string): void {
  // The nearest class that says something of an option has the last word on it.
  let earlier = { origin: '', options: {} };
  for (const link of lineageOf(record.holder).slice(0, -1)) {
    const inherited = records.methods.get(link)?.get(record.key);
    if (!inherited?.tool) continue;
    const options = { ...earlier.options, ...inherited.tool };
    earlier = { origin: `${declaringClass(inherited).name}.${record.key}`, options };
  }
  assertProtectionsKept(earlier, { origin, options: record.tool ?? {} });
}

/** Whether the method or its class has `@Parallel`. On a base class, it does not reach a subclass's own tools. */
export function isParallel(record: MethodRecord, type: Class): boolean {
  const lineage = lineageOf(type);
  const from = lineage.indexOf(declaringClass(record));
  return record.parallel ?? lineage.slice(from).some((link) => records.parallelClasses.has(link));
}

/** A method's hints by position. The words of a doc block in `@Tool` win over the comment's. */
export function parameterHints({ tool, params }: MethodRecord, hinted: MethodHints | undefined) {
  const stated = parseDocBlock(tool?.description ?? '').parameters;
  return (hinted?.parameters ?? []).map((hint, index) => {
    const name = params.find((param) => param.index === index)?.name ?? hint.name ?? '';
    return { ...hint, description: stated.get(name) ?? hint.description };
  });
}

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
function refuseNestParameters(
  record: MethodRecord,
  type: Class,
  origin: string,
  hinted: MethodHints | undefined,
): void {
  const { holder, key, params, contexts, tool = {} } = record;
  const owner = typeof holder === 'function' ? holder.constructor : type;
  const decorated = Reflect.getMetadata(ROUTE_ARGUMENTS, owner, key) as RouteArguments | undefined;
  if (!decorated) return;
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
    // A route is refused even with `validate`, since its guards would be skipped too.
    if (isRoute && (pipes.length > 0 || !declared.includes(index))) {
      throw mistake(site, `only Nest can run its route. Call the tool through ToolbindModule.`);
    }
    const isDeclared =
      'input' in tool || declared.includes(index) || hinted?.parameters[index]?.name;
    if (!isDeclared) {
      throw mistake(
        site,
        "it is not declared, since its decorator is Nest's. Import Param from 'toolbind', not " +
          "from '@nestjs/common', and write @Param('name').",
      );
    }
    if (pipes.length > 0 && !params.find((param) => param.index === index)?.validate) {
      throw mistake(
        site,
        "the pipes of its Nest decorator would not run. Put @Tool on a controller's route, or give " +
          "toolbind's @Param the same rules in { validate }. { validate: [] } says that it needs none.",
      );
    }
  });
}
