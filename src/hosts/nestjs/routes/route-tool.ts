import { StreamableFile } from '@nestjs/common';
import { PIPES_METADATA, REDIRECT_METADATA, SSE_METADATA } from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { MethodRecord, ToolRecord } from '../../../../decorators/records';
import { checkOptions } from '../../../registry/check-tool';
import {
  assertInheritedProtectionsKept,
  classRecords,
  isParallel,
  methodEntry,
  parameterHints,
} from '../../../registry/class-entries';
import { declareTool } from '../../../registry/declare-tool';
import { hints, untilHinted } from '../../../registry/hints';
import { mistake } from '../../../registry/mistakes';
import { hashedName } from '../../../registry/prefix';
import { assertParameters } from '../../../registry/shape-parameters';
import type { ToolEntry, Tool } from '../../../registry/tool';
import { plainObjectType } from '../../../schema/model';
import { argumentReader, type ArgumentReader } from '../../../schema/read-arguments';
import type { Application, ToolbindOptions } from '../application';
import { enhancersOn, globalEnhancers, protectionOf } from '../enhancers';
import { handlerOf, type Owner } from '../owners';
import { ToolSerializer } from '../serializer';
import { documentedResponse, summaryOf } from './swagger';
import { addressOf } from './address';
import { askGuards, callRoute, type Route } from './call-route';
import { routeArgumentsOf, routeHandlerOf } from './checkpoints';
import { answerOf, bodyOf } from './read-response';
import {
  assertArgumentsFilled,
  type Declared,
  designTypesOf,
  type RouteInput,
  routeParameters,
} from './route-parameters';
import { asSent, showDefaults } from './wire-type';
import { placeArguments, type QueryStyle, queryStyleOf } from './write-request';

type Setting = Pick<Route, 'controller' | 'application' | 'headers'>;

/** The tools of a controller. A call to one is a request to its route. */
export function routeEntries(
  controller: Owner,
  application: Application,
  { headers, name: rule }: Pick<ToolbindOptions, 'headers' | 'name'>,
): ToolEntry[] {
  return classRecords(controller.type).map((record) => {
    const entry = methodEntry(record, controller.type);
    if (!record.tool) return entry;
    const name =
      record.tool.name ?? (rule ? nameBy(rule, controller, record, entry.origin) : record.key);
    const build = () => routeTool(record, name, entry.origin, { controller, application, headers });
    return { ...entry, name, tool: untilHinted(build) };
  });
}

/**
 * The name that the rule gives. Models' APIs take 64 characters, so a longer one is cut and hashed.
 */
function nameBy(
  rule: NonNullable<ToolbindOptions['name']>,
  { type }: Owner,
  { key }: MethodRecord,
  where: string,
): string {
  const name = rule(type.name, key);
  if (typeof name === 'string') return name.length > 64 ? hashedName(name) : name;
  throw mistake({ where }, `ToolbindModule's "name" must give text, and gave ${typeof name}.`);
}

function routeTool(record: MethodRecord, name: string, origin: string, setting: Setting): Tool {
  const { controller, application } = setting;
  const { type } = controller;
  const { holder, key, contexts } = record;
  const { omit, ...options } = record.tool!;
  const handler = routeHandlerOf(type, key);
  if (!handler) {
    throw mistake(
      { where: origin },
      'it is in a controller, but is no route. Add @Get, @Post or the like. Move any other tool to a provider.',
    );
  }
  checkOptions('@Tool', record.tool!, origin);
  assertInheritedProtectionsKept(record, origin);
  const hinted = hints.methods.get(holder)?.get(key);
  const method = { type, key };
  const decorated = handlerOf({ method });
  const declared: Declared = {
    type,
    record,
    handler,
    origin,
    unvalidated: application.unvalidated,
    hints: parameterHints(record, hinted),
    pipes: {
      global: globalEnhancers(application, 'pipes'),
      own: enhancersOn(decorated, PIPES_METADATA),
      areKnown: !application.preview,
    },
  };
  assertCallable(declared);

  const address = addressOf(controller, handler, application, origin);
  const input = inputOf(declared, address.path, omit);
  assertArgumentsFilled(declared, address.path, input);
  const flat = plainObjectType(
    key,
    input.parameters.map(({ field }) => field),
  );
  const readFlat = argumentReader(flat);
  const json = (args: unknown) => asSent(args) as Record<string, unknown>;
  const read: ArgumentReader = (raw, limits, context) => {
    const args = readFlat(raw, limits, context);
    // What cannot be sent is refused now, before anyone is asked to approve it.
    placeArguments(input, json(args));
    showDefaults(args, flat);
    return args;
  };

  let style: QueryStyle | undefined;
  const queryStyle = () => (style ??= queryStyleOf(application.http.httpAdapter, address));
  const { guards } = decorated;
  const route: Route = { ...setting, key, origin, address, input, queryStyle, guards, contexts };
  const tool = declareTool(options, {
    name,
    origin,
    read,
    parameters: flat,
    isParallel: isParallel(record, type),
    comment: hinted?.description || summaryOf(handler),
    returns: documentedResponse(declared),
  });
  const serializer = new ToolSerializer(decorated, controller, application, options.output);
  // `output` and `toModel` are written for the body alone.
  const valueOf = tool.checkOutput || tool.toModel ? bodyOf : answerOf;
  return serializer.cover({
    ...tool,
    method,
    contract: {
      route: `${address.method} ${address.hosts.join('|')}${address.path}`,
      omit: input.omitted,
      ...protectionOf(decorated, application),
    },
    // Only these hooks need an instance of the controller. A request gets its own from Nest.
    ...((options.preview ?? options.ask ?? options.reconcile) ? { service: type } : {}),
    authorize: (args, context) => askGuards(route, json(args), context),
    async invoke(_controller, args, context, enter, isInTransaction) {
      const { response, returned } = await callRoute(
        route,
        json(args),
        context,
        enter,
        isInTransaction,
      );
      return serializer.fromRoute(returned, valueOf(response), designTypesOf(declared));
    },
  });
}

/**
 * The parameters without those in `omit`. That may name a required one, which middleware may
 * supply.
 */
function inputOf(route: Declared, path: string, omit: ToolRecord['omit'] = []): RouteInput {
  const all = routeParameters(route, path);
  const names = all.map(({ field }) => field.name);
  // Under a parameter that takes any keys, any name may be kept out.
  const isOpen = all.some(({ sentAs }) => sentAs === undefined);
  assertParameters('omit', omit, isOpen ? undefined : names, route.origin);
  const left = all.filter(({ field }) => omit.includes(field.name));
  const inPath = left.find(({ place }) => place === 'path');
  if (inPath) {
    throw mistake(
      { where: route.origin },
      `"${inPath.field.name}" is part of the path, so it cannot be omitted. Remove it from "omit".`,
    );
  }
  return {
    parameters: all.filter((parameter) => !left.includes(parameter)),
    omitted: [...new Set([...omit, ...left.flatMap(({ sentAs }) => sentAs ?? [])])],
  };
}

const UNSENDABLE: Partial<Record<RouteParamtypes, string>> = {
  [RouteParamtypes.FILE]: 'takes an upload',
  [RouteParamtypes.FILES]: 'takes uploads',
  [RouteParamtypes.NEXT]: 'passes requests on with @Next',
};

function assertCallable({ type, record, handler, origin }: Declared): void {
  const fail = (problem: string) => mistake({ where: origin }, problem);
  if ('input' in record.tool!) {
    throw fail(
      'a route\'s parameters each have a place in the request. Write "query" or "body" for "input".',
    );
  }
  const returns: unknown = Reflect.getMetadata('design:returntype', type.prototype, record.key);
  const obstacle = [
    ...routeArgumentsOf(type, record.key).map(({ kind }) => kind && UNSENDABLE[kind]),
    Reflect.hasMetadata(SSE_METADATA, handler) && 'streams events',
    Reflect.hasMetadata(REDIRECT_METADATA, handler) && 'redirects',
    returns === StreamableFile && 'streams a file',
  ].find(Boolean);
  if (obstacle) {
    throw fail(
      `the route ${obstacle}, which a tool cannot do. Put @Tool on a route that takes and gives JSON.`,
    );
  }
}
