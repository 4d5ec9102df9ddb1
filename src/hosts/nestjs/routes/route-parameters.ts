import * as nest from '@nestjs/common';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { Class, ParamOptions, TypeOption } from '../../../../decorators/options';
import type { MethodRecord } from '../../../../decorators/records';
import type { MethodHints } from '../../../registry/hints';
import { buildAll, mistake } from '../../../registry/mistakes';
import { declare } from '../../../registry/read-signature';
import { buildField } from '../../../registry/types/build-field';
import type { UnvalidatedPolicy } from '../../../registry/types/declaration';
import { type Field, type ValueType, withoutNull } from '../../../schema/model';
import { PATH_PARAMETER } from './address';
import { type RouteArgument, routeArgumentsOf } from './checkpoints';

export type Place = 'path' | 'query' | 'body';

/** One of a tool's flat parameters, and where it goes in the request. */
export interface RouteParameter {
  field: Field;
  place: Place;
  /** Its name in that place. Undefined for a body that is not spread, such as a list. */
  sentAs: string | undefined;
  /** What the route splits a text at, to make a list of it. */
  separator?: string;
}

/** A route's handler, with all that was said about it. */
export interface Declared {
  type: Class;
  record: MethodRecord;
  handler: object;
  hints: MethodHints['parameters'];
  origin: string;
  unvalidated: UnvalidatedPolicy;
}

const PLACES: Partial<Record<RouteParamtypes, Place>> = {
  [RouteParamtypes.PARAM]: 'path',
  [RouteParamtypes.QUERY]: 'query',
  [RouteParamtypes.BODY]: 'body',
};

/** The parameters that a route's `@Param`, `@Query` and `@Body` declare, and the rest of its path. */
export function routeParameters(route: Declared, path: string): RouteParameter[] {
  const declared = buildAll(routeArgumentsOf(route.type, route.record.key), (argument) => {
    const place = argument.kind === undefined ? undefined : PLACES[argument.kind];
    return place ? parametersOf(argument, place, route) : [];
  }).flat();
  const inPath = [...path.matchAll(PATH_PARAMETER)].map(([, name]): RouteParameter => {
    const found = declared.find(({ place, sentAs }) => place === 'path' && sentAs === name);
    const { description } = statedBySwagger(route.handler, 'path', name!);
    const field = found?.field ?? {
      name: name!,
      key: name!,
      type: { kind: 'string' },
      description,
    };
    return { place: 'path', sentAs: name, field: { ...field, required: true } };
  });

  const byName = new Map<string, RouteParameter>();
  for (const parameter of [...inPath, ...declared.filter(({ place }) => place !== 'path')]) {
    const { field, place, sentAs } = parameter;
    const first = byName.get(field.name);
    if (!first) byName.set(field.name, parameter);
    else if (first.place !== place || first.sentAs !== sentAs) {
      throw mistake(
        { where: route.origin },
        `"${field.name}" is in both the ${first.place} and the ${place}, and a tool has one list ` +
          "of names. Give one another name for the model: add toolbind's @Param('otherName') to it.",
      );
    }
    if (place !== 'body' && !fitsInUrl(field.type, place)) {
      throw mistake(
        { where: route.origin },
        `"${field.name}" is an object or a list that has no agreed form in a ${place}. Take it in ` +
          "the body, or state the type that is sent with toolbind's @Param or @Field.",
      );
    }
  }
  return [...byName.values()];
}

function parametersOf(argument: RouteArgument, place: Place, route: Declared): RouteParameter[] {
  const { record, handler, hints, origin, type } = route;
  const { index, data, pipes, schema } = argument;
  const sentAs = typeof data === 'string' && data !== '' ? data : undefined;
  const own = record.params.find((param) => param.index === index);
  const designTypes = Reflect.getMetadata('design:paramtypes', type.prototype, record.key) as
    unknown[] | undefined;
  const designType = designTypes?.[index];
  const hint = hints[index] ?? {};
  // `@Param() params`, without a class, says no more than the path does.
  if (place === 'path' && !sentAs && designType === Object && !schema && !own) return [];

  const { separator, ...stated } = {
    // The compiler leaves no trace of `?`, and without a pipe Nest lets a query value be absent.
    ...(place === 'query' && sentAs && !hint.type && { optional: true }),
    ...(sentAs && statedBySwagger(handler, place, sentAs)),
    ...(schema && { schema }),
    ...statedByPipes(pipes),
  };
  // Whatever a pipe makes of it, such as an entity, a named value in a URL arrives as text.
  const isTyped = stated.type ?? stated.schema ?? stated.enum;
  const isPlain = ([String, Number, Boolean, Date, Array] as unknown[]).includes(designType);
  const arrivesAsText = sentAs && place !== 'body' && !isPlain && (pipes.length > 0 || !hint.type);
  if (arrivesAsText && !isTyped) stated.type = String;
  if (own?.type) delete stated.schema;

  const param = { ...stated, ...own, index, name: own?.name ?? sentAs ?? place };
  const where = `${origin}, argument ${index + 1}`;
  const field = buildField(declare(param, where, designType, hint, route.unvalidated));
  const members = sentAs ? undefined : membersOf(withoutNull(field.type));
  if (!members) return [{ field, place, sentAs, separator }];
  return members.map((member) => ({ field: member, place, sentAs: member.name }));
}

/** The properties of a DTO, or of a schema that just lists them. */
function membersOf(type: ValueType): Field[] | undefined {
  if (type.kind === 'object') return type.fields.filter(({ role }) => role !== 'hidden');
  if (type.kind !== 'external') return undefined;
  const { properties, required, additionalProperties } = type.schema;
  if (!properties || additionalProperties || JSON.stringify(type.schema).includes('"$ref"')) {
    return undefined;
  }
  return Object.entries(properties as Record<string, Record<string, unknown>>).map(
    ([name, schema]) => ({
      ...{ name, key: name, type: { ...type, schema } },
      required: Array.isArray(required) && required.includes(name),
    }),
  );
}

function fitsInUrl(given: ValueType, place: Place): boolean {
  const type = withoutNull(given);
  if (type.kind === 'union') return type.options.every((option) => fitsInUrl(option, place));
  if (type.kind === 'array' || type.kind === 'set') {
    return place === 'query' && fitsInUrl(type.items, 'path');
  }
  if (type.kind === 'external') return type.schema.type !== 'object';
  return !['object', 'record', 'map', 'tuple'].includes(type.kind);
}

/** What pipes or Swagger's decorators say about a parameter, in the terms of toolbind's `@Param`. */
type Stated = ParamOptions & { description?: string; separator?: string };

/** The settings that Nest's own pipes keep. A pipe that is given as a class has none. */
interface Pipe {
  options?: { optional?: boolean; items?: TypeOption; separator?: string };
  enumType?: ParamOptions['enum'];
}

/** By the name of Nest's export. Not every version has them all. */
const PARSERS: Record<string, (pipe: Pipe) => Stated> = {
  ParseIntPipe: () => ({ type: 'integer' }),
  ParseFloatPipe: () => ({ type: Number }),
  ParseBoolPipe: () => ({ type: Boolean }),
  ParseDatePipe: () => ({ type: Date }),
  ParseUUIDPipe: () => ({ schema: { type: 'string', format: 'uuid' } }),
  ParseEnumPipe: ({ enumType }) => ({ enum: enumType }),
  ParseArrayPipe: ({ options }) => ({
    type: [options?.items ?? String],
    separator: options?.separator || ',',
  }),
};

function statedByPipes(pipes: readonly unknown[]): Stated {
  const stated: Stated = {};
  for (const pipe of pipes) {
    const instance: unknown =
      typeof pipe === 'function' ? Object.create(pipe.prototype as object) : pipe;
    if (instance instanceof nest.DefaultValuePipe) {
      const { defaultValue } = instance as unknown as { defaultValue: unknown };
      Object.assign(
        stated,
        { optional: true },
        typeof defaultValue !== 'object' && { default: defaultValue },
      );
    }
    for (const [name, parse] of Object.entries(PARSERS)) {
      const type = (nest as Record<string, unknown>)[name];
      if (typeof type !== 'function' || !(instance instanceof type)) continue;
      Object.assign(stated, parse(instance));
      stated.optional ??= (instance as Pipe).options?.optional === true;
    }
  }
  return stated;
}

/** What `@ApiParam` and `@ApiQuery` record. @nestjs/swagger need not be installed. */
interface ApiParameter {
  name?: string;
  in?: string;
  description?: string;
  required?: boolean;
  type?: unknown;
  isArray?: boolean;
  schema?: { enum?: string[]; items?: { enum?: string[] } };
}

const API_TYPES = new Map<unknown, TypeOption>([
  ...[String, Number, Boolean].flatMap((type) => [
    [type, type] as const,
    [type.name.toLowerCase(), type] as const,
  ]),
  ['integer', 'integer'],
]);

function statedBySwagger(handler: object, place: string, name: string): Stated {
  const all = (Reflect.getMetadata('swagger/apiParameters', handler) ?? []) as ApiParameter[];
  const found = all.find((parameter) => parameter.in === place && parameter.name === name);
  if (!found) return {};
  const { description, required, isArray, schema } = found;
  const values = schema?.items?.enum ?? schema?.enum;
  const type = API_TYPES.get(found.type ?? (isArray && typeof values?.[0]));
  return {
    description,
    optional: required === false,
    ...(type && { type: isArray ? [type] : type }),
    ...(values && { enum: values }),
  };
}

/** The words of `@ApiOperation`. */
export function summaryOf(handler: object): string {
  const { summary, description } = (Reflect.getMetadata('swagger/apiOperation', handler) ??
    {}) as Record<string, string | undefined>;
  return [summary, description].filter(Boolean).join('\n\n');
}
