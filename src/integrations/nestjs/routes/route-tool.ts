import { StreamableFile } from '@nestjs/common';
import { REDIRECT_METADATA, SSE_METADATA } from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { MethodRecord } from '../../../../decorators/records';
import { checkOptions } from '../../../registry/check-tool';
import { classRecords } from '../../../registry/class-entries';
import { declareTool } from '../../../registry/declare-tool';
import { hints, untilHinted } from '../../../registry/hints';
import { isParallel, methodEntry, parameterHints } from '../../../registry/method-entry';
import { mistake } from '../../../registry/mistakes';
import type { Entry, Tool } from '../../../registry/tool';
import { plainObjectType } from '../../../schema/model';
import { type ArgumentReader, argumentReader } from '../../../schema/read-arguments';
import type { Application } from '../application';
import { handlerOf } from '../enhancers';
import type { ToolProvider } from '../find-providers';
import { addressOf } from './address';
import { askGuards, callRoute, type Route } from './call-route';
import { routeHandlerOf } from './checkpoints';
import { routeArgumentsOf } from './route-arguments';
import { type Declared, routeParameters } from './route-parameters';
import { summaryOf } from './stated-options';
import { wireType } from './wire-type';
import { writeRequest } from './write-request';

type Setting = Pick<Route, 'controller' | 'application' | 'headers'>;

const UNSENDABLE: Partial<Record<RouteParamtypes, string>> = {
  [RouteParamtypes.FILE]: 'takes an upload',
  [RouteParamtypes.FILES]: 'takes uploads',
  [RouteParamtypes.NEXT]: 'passes requests on with @Next',
};

/** The tools of a controller. A call to one is a request to its route. */
export function routeEntries(
  controller: ToolProvider,
  application: Application,
  headers: Route['headers'],
): Entry[] {
  return classRecords(controller.type).map((record) => {
    const entry = methodEntry(record, controller.type);
    if (!record.tool) return entry;
    const build = () => routeTool(record, entry, { controller, application, headers });
    return { ...entry, tool: untilHinted(build) };
  });
}

function routeTool(record: MethodRecord, { name, origin }: Entry, setting: Setting): Tool {
  const { type } = setting.controller;
  const { holder, key, contexts, tool: options = {} } = record;
  const handler = routeHandlerOf(type, key);
  if (!handler) {
    throw mistake(
      { where: origin },
      'it is in a controller, but is no route. Add @Get, @Post or the like. Move any other tool to a provider.',
    );
  }
  checkOptions('@Tool', options, origin);
  const hinted = hints.methods.get(holder)?.get(key);
  const { unvalidated } = setting.application;
  const declared = {
    type,
    record,
    handler,
    origin,
    unvalidated,
    hints: parameterHints(record, hinted),
  };
  assertCallable(declared);

  const address = addressOf(setting.controller, handler, setting.application, origin);
  const parameters = routeParameters(declared, address.path);
  const fields = parameters.map(({ field }) => ({ ...field, key: field.name }));
  const flat = plainObjectType(key, fields);
  const readFlat = argumentReader(wireType(flat));
  const read: ArgumentReader = (raw, limits) => {
    const args = readFlat(raw, limits) as Record<string, unknown>;
    // What cannot be sent is refused now, before anyone is asked to approve it.
    writeRequest(address, parameters, args);
    return args;
  };

  const method = { type, key };
  const { guards } = handlerOf({ method });
  const route: Route = { ...setting, key, address, parameters, guards, contexts };
  return {
    ...declareTool(options, {
      ...{ name, origin, read, parameters: flat },
      isParallel: isParallel(record, type),
      comment: hinted?.description || summaryOf(handler),
    }),
    method,
    // A request builds its own controller, so only these hooks need one.
    ...((options.preview ?? options.ask) ? { service: type } : {}),
    precheck: (args, context) => askGuards(route, args, context),
    entersLate: true,
    invoke: (_controller, args, context, enter) => callRoute(route, args, context, enter),
  };
}

function assertCallable({ type, record, handler, origin }: Declared): void {
  const fail = (problem: string) => mistake({ where: origin }, problem);
  if ('input' in record.tool!) {
    throw fail('a route declares its parameters with @Param, @Query and @Body. Remove "input".');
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
