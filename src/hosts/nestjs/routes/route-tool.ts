import { StreamableFile } from '@nestjs/common';
import { REDIRECT_METADATA, SSE_METADATA } from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { MethodRecord } from '../../../../decorators/records';
import { checkOptions } from '../../../registry/check-tool';
import {
  classRecords,
  isParallel,
  methodEntry,
  parameterHints,
} from '../../../registry/class-entries';
import { declareTool } from '../../../registry/declare-tool';
import { hints, untilHinted } from '../../../registry/hints';
import { mistake } from '../../../registry/mistakes';
import type { ToolEntry, Tool } from '../../../registry/tool';
import { externalType } from '../../../registry/types/named-type';
import {
  type Field,
  type ObjectType,
  plainObjectType,
  type ValueType,
} from '../../../schema/model';
import { argumentReader, type ArgumentReader } from '../../../schema/read-arguments';
import type { Application } from '../application';
import { handlerOf, type ToolProvider } from '../find-providers';
import { addressOf } from './address';
import { askGuards, callRoute, type Route } from './call-route';
import { routeArgumentsOf, routeHandlerOf } from './checkpoints';
import { type Declared, routeParameters, summaryOf } from './route-parameters';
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
): ToolEntry[] {
  return classRecords(controller.type).map((record) => {
    const entry = methodEntry(record, controller.type);
    if (!record.tool) return entry;
    const build = () => routeTool(record, entry, { controller, application, headers });
    return { ...entry, tool: untilHinted(build) };
  });
}

function routeTool(record: MethodRecord, { name, origin }: ToolEntry, setting: Setting): Tool {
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
    authorize: (args, context) => askGuards(route, args, context),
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

/**
 * An object as a client sends it: plain data under the names in the JSON. Reading it runs none of
 * the application's code. Transforms and custom validators run once, in its pipes, behind its guards.
 */
function wireType(root: ObjectType): ObjectType {
  const objects = new Map<ObjectType, ObjectType>();

  function convert(type: ValueType): ValueType {
    switch (type.kind) {
      case 'object':
        return objects.get(type) ?? convertObject(type);
      case 'nullable':
        return { ...type, type: convert(type.type) };
      case 'array':
      case 'set':
        return { kind: 'array', items: convert(type.items) };
      case 'record':
      case 'map':
        return { kind: 'record', items: convert(type.items) };
      case 'tuple':
        return { ...type, items: type.items.map(convert), rest: type.rest && convert(type.rest) };
      case 'union':
        return { ...type, options: type.options.map(convert) };
      case 'fromString':
        return { kind: 'string' };
      case 'external':
        return externalType(type.schema, { where: root.name });
      default:
        return type;
    }
  }

  function convertObject(type: ObjectType): ObjectType {
    const plain: ObjectType = { ...type, create: () => ({}), fields: [] };
    objects.set(type, plain);
    plain.fields = type.fields.filter(({ role }) => role !== 'hidden').map(convertField);
    return plain;
  }

  function convertField({ transform, checks, role: _role, ...field }: Field): Field {
    // Behind a transform or a condition, a rule may not be about the value that is sent.
    const holds = checks && !transform && !checks.condition;
    const rules = checks?.rules.filter((rule) => rule.builtIn && !rule.conditional) ?? [];
    const kept = holds ? { ...checks, rules } : undefined;
    return { ...field, key: field.name, type: convert(field.type), checks: kept };
  }

  return convertObject(root);
}
