import { isAsyncFunction } from 'node:util/types';
import * as nest from '@nestjs/common';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { Class, ParamOptions, TypeOption } from '../../../../decorators/options';
import type { MethodRecord, ParamRecord } from '../../../../decorators/records';
import type { JsonSchema } from '../../../core/tool-info';
import { listOf, propertiesOf } from '../../../json/json-schema';
import type { Hint, MethodHints } from '../../../registry/hints';
import { buildAll, mistake, unusableSchema } from '../../../registry/mistakes';
import { declare } from '../../../registry/read-signature';
import { buildField } from '../../../registry/types/build-field';
import type { UnvalidatedProperties } from '../application';
import { externalType, isDtoClass } from '../../../registry/types/named-type';
import { type Field, type ValueType, withoutNull } from '../../../schema/model';
import { PATH_PARAMETER } from './address';
import { type RouteArgument, routeArgumentsOf } from './checkpoints';
import { type Convert, kindOf, parsesJson, type Spelling, spellingFor } from './spelling';
import { statedBySwagger } from '../swagger';
import { type Piping, wireField, withoutNullInUrl } from './wire-type';
import { describeSent, firstCallbackOf, mayBeAbsent, schemaHeldBy } from './zod';

export type Place = 'path' | 'query' | 'body';

/** One of a tool's flat parameters, and where it goes in the request. */
export interface RouteParameter {
  field: Field;
  place: Place;
  /** Its name in that place. Undefined for one that is not spread, such as a list or a record. */
  sentAs: string | undefined;
  spelling?: Spelling;
  /** The handler's arguments that get it: as a whole, or as their property `key`. */
  readers: { index: number; key?: string; takesText: boolean }[];
}

export interface RouteInput {
  parameters: readonly RouteParameter[];
  /** The names that no call may send. */
  omitted: readonly string[];
}

/** A route's handler, with all that was said about it. */
export interface Declared {
  type: Class;
  record: MethodRecord;
  handler: object;
  hints: MethodHints['parameters'];
  origin: string;
  unvalidated: UnvalidatedProperties;
  /** The pipes of the application, the controller and the method: classes or instances. */
  pipes: { global: readonly unknown[]; own: readonly unknown[] };
}

/** What pipes or Swagger's decorators say about a parameter, in the terms of toolbind's `@Param`. */
export type Stated = ParamOptions & { description?: string; spelling?: Spelling };

const PLACES: Partial<Record<RouteParamtypes, Place>> = {
  [RouteParamtypes.PARAM]: 'path',
  [RouteParamtypes.QUERY]: 'query',
  [RouteParamtypes.BODY]: 'body',
};

/** One source of parameters: an argument of the handler, or the `query` or `body` of its `@Tool`. */
interface Source extends Pick<RouteArgument, 'pipes' | 'schema'> {
  place: Place;
  sentAs: string | undefined;
  where: string;
  index?: number;
  designType?: unknown;
  own?: ParamRecord;
  hint: Hint;
}

/** The parameters that a route's `@Param`, `@Query` and `@Body` declare, and the rest of its path. */
export function routeParameters(route: Declared, path: string): RouteParameter[] {
  const declared = buildAll(sourcesOf(route), (source) => parametersOf(source, route)).flat();
  const inPath = [...path.matchAll(PATH_PARAMETER)].map(([, name = '']): RouteParameter => {
    const found = declared.find(({ place, sentAs }) => place === 'path' && sentAs === name);
    const { description } = statedBySwagger(route, 'path', name);
    const field = found?.field ?? { name, key: name, type: { kind: 'string' }, description };
    if (!found?.spelling && ['list', 'object'].includes(kindOf(field.type))) {
      throw mistake(
        { where: route.origin },
        `"${name}" is an object or a list that has no agreed form in a path. Give it a ` +
          "ParseArrayPipe, or state the type that is sent with toolbind's @Param or @Field.",
      );
    }
    return {
      readers: [],
      ...found,
      place: 'path',
      sentAs: name,
      field: { ...field, required: true },
    };
  });

  const byName = new Map<string, RouteParameter>();
  for (const parameter of [...inPath, ...declared.filter(({ place }) => place !== 'path')]) {
    const { field, place, sentAs, readers } = parameter;
    const same = [...byName.values()].find((one) => one.place === place && one.sentAs === sentAs);
    // `PATCH /tags/:name` may take a new `name` in its body, so the two are not taken for one.
    const name = byName.has(field.name) ? field.name + RENAMED[place] : field.name;
    if (same) same.readers.push(...readers);
    else if (!byName.has(name))
      byName.set(name, { ...parameter, field: { ...field, name, key: name } });
    else {
      throw mistake(
        { where: route.origin },
        `two parameters are named "${name}". Give one another name with toolbind's @Param('otherName').`,
      );
    }
  }
  return [...byName.values()];
}

const RENAMED = { path: 'InPath', query: 'InQuery', body: 'InBody' };

function sourcesOf({ type, record, hints, origin, pipes: { own: shared } }: Declared): Source[] {
  const { key, params, tool = {} } = record;
  const designTypes = (Reflect.getMetadata('design:paramtypes', type.prototype, key) ??
    []) as unknown[];
  const sources = routeArgumentsOf(type, key).flatMap(
    ({ kind, index, data, ...piped }): Source[] => {
      const place = kind === undefined ? undefined : PLACES[kind];
      const sentAs = typeof data === 'string' && data !== '' ? data : undefined;
      const own = params.find((param) => param.index === index);
      const isOmitted =
        sentAs && place !== 'path' && listOf(tool.omit).includes(own?.name ?? sentAs);
      if (!place) return [];
      const where = `${origin}, argument ${index + 1}`;
      const source = { ...piped, place, sentAs, where, index, own, hint: hints[index] ?? {} };
      // What is omitted need not have a type that can be described.
      if (isOmitted)
        return [{ ...source, own: { ...own, index, type: String }, hint: {}, pipes: [] }];
      return [{ ...source, designType: designTypes[index] }];
    },
  );

  const wholeIn = (place: Place) => sources.find((one) => one.place === place && !one.sentAs);
  // `@UsePipes(new ZodPipe(schema))` gets every argument, and is written for the main one.
  const main = wholeIn('body') ?? wholeIn('query');
  if (main) main.schema ??= shared.map(schemaHeldBy).find(Boolean);

  for (const place of ['query', 'body'] as const) {
    if (!(place in tool) || tool[place] === false) continue;
    const stated = tool[place];
    const where = `${origin}, ${place}`;
    if (!stated) throw mistake({ where }, `it is ${stated} (is there an import cycle?).`);
    const replaced = wholeIn(place);
    const isClass = isDtoClass(stated) && !schemaHeldBy(stated);
    const own = {
      index: 0,
      ...(isClass ? { type: stated } : { schema: schemaHeldBy(stated) ?? stated }),
    };
    if (replaced) Object.assign(replaced, { own, hint: {} });
    else sources.push({ place, sentAs: undefined, where, own, hint: {}, pipes: [] });
  }
  return sources;
}

function parametersOf(source: Source, route: Declared): RouteParameter[] {
  const { place, sentAs, where, index, designType, own, hint, pipes } = source;
  const held = own?.type
    ? undefined
    : (own?.schema ?? source.schema ?? [...pipes, designType].map(schemaHeldBy).find(Boolean));
  // `@Param() params`, without a class, says no more than the path does.
  const isUntyped = designType === Object && !held && !own;
  if (place === 'path' && !sentAs && isUntyped) return [];

  const convert = sentAs ? callbackOfPipes(pipes, source) : undefined;
  const { spelling: statedSpelling, ...stated } = statedOf(source, route, held, convert);
  const param = { ...stated, ...own, index: 0, name: own?.name ?? sentAs ?? place };
  if (held) param.schema = described(held, where);
  const piping = pipingOf([...route.pipes.global, ...route.pipes.own, ...pipes], source);
  const policy = route.unvalidated.policyFor(piping.passesAll);
  const declared = buildField(declare(param, where, designType, hint, policy));
  const sent = wireField(declared, piping, where);

  function parameter(field: Field, original: Field, key?: string): RouteParameter {
    const { transform } = original;
    const ofSchema = held && firstCallbackOf(held, key);
    const first: Convert | undefined = transform
      ? (value) => transform.apply(value, { [field.name]: value, [original.key]: value })
      : (convert ?? (ofSchema && ((value) => ofSchema(value, { addIssue() {}, issues: [] }))));
    const isSpread = key !== undefined || sentAs !== undefined;
    const spelling =
      (key === undefined ? statedSpelling : statedBySwagger(route, place, field.name).spelling) ??
      (first && isSpread ? spellingFor(field.type, first, place !== 'body') : undefined);
    const fits = spelling?.kind !== 'joined' || kindOf(field.type) === 'list';
    const shown = place === 'body' ? field : withoutNullInUrl(field, where);
    const takesText =
      key === undefined && !!sentAs && !held && designType !== Boolean && !hint.type;
    return {
      field: spelling?.kind === 'jsonText' ? withSentence(shown, 'Written as JSON text.') : shown,
      place,
      sentAs: key === undefined ? sentAs : field.name,
      spelling: fits ? spelling : undefined,
      readers:
        index === undefined ? [] : [{ index, key, takesText: takesText || designType === String }],
    };
  }

  const members = sentAs ? undefined : membersOf(withoutNull(sent.type), place, where);
  if (!members) return [parameter(asWhole(sent, source), declared)];
  const type = withoutNull(declared.type);
  return members.map((member) => {
    const original =
      type.kind === 'object' ? type.fields.find(({ name }) => name === member.name)! : member;
    return parameter(member, original, original.key);
  });
}

/** A query or a body that has no named properties. Parsers take nothing but objects and lists. */
function asWhole(field: Field, { place, sentAs, where }: Source): Field {
  if (sentAs) return field;
  const { type } = field;
  const anyObject: ValueType = { kind: 'record', items: type };
  if (place === 'body') {
    if (type.kind !== 'any') return field;
    return {
      ...field,
      type: { kind: 'union', options: [anyObject, { kind: 'array', items: type }] },
    };
  }
  if (!['object', 'other'].includes(kindOf(type))) {
    throw mistake(
      { where },
      `a whole ${place} is an object, and its type is not. Name the value in the decorator.`,
    );
  }
  return { ...field, required: false, type: type.kind === 'any' ? anyObject : type };
}

function withSentence(field: Field, sentence: string): Field {
  const { type } = field;
  const before = field.description ?? (type.kind === 'external' ? type.schema.description : '');
  return { ...field, description: [before, sentence].filter(Boolean).join(' ') };
}

function described(schema: object, where: string): JsonSchema {
  try {
    return describeSent(schema);
  } catch (error) {
    throw unusableSchema({ where }, error);
  }
}

function statedOf(source: Source, route: Declared, schema?: object, convert?: Convert): Stated {
  const { place, sentAs, designType, hint, pipes, own } = source;
  const stated: Stated = {
    // The compiler leaves no trace of `?`, and without a pipe Nest lets a query value be absent.
    ...(place === 'query' && sentAs && !hint.type && { optional: true }),
    ...(sentAs && statedBySwagger(route, place, sentAs)),
    ...(schema && sentAs && { optional: mayBeAbsent(schema) }),
    ...statedByPipes(pipes, place),
  };
  if (own?.type) delete stated.schema;
  if (!sentAs || place === 'body' || schema || (stated.type ?? stated.schema ?? stated.enum))
    return stated;

  // Whatever a pipe makes of it, such as an entity, a named value in a URL arrives as text.
  if (designType === Array) return hint.type ? stated : { ...stated, type: [String] };
  if (([String, Number, Boolean, Date] as unknown[]).includes(designType)) return stated;
  const isKnown = hint.type !== undefined || isDtoClass(designType);
  const isLoaded = pipes.length > 0 && !(convert && parsesJson(convert));
  return isKnown && !isLoaded ? stated : { ...stated, type: String };
}

/** The properties of a DTO, or of a schema that just lists them. */
function membersOf(type: ValueType, place: Place, where: string): Field[] | undefined {
  if (type.kind === 'object') return type.fields;
  if (type.kind !== 'external') return undefined;
  const { properties, required, additionalProperties } = type.schema;
  const isOpen = place === 'body' && additionalProperties;
  if (!properties || isOpen || JSON.stringify(type.schema).includes('"$ref"')) return undefined;
  return Object.entries(propertiesOf(type.schema)).map(([name, schema]) => ({
    ...{
      name,
      key: name,
      type: externalType(schema === true ? {} : (schema as object), { where }),
    },
    required: listOf(required).includes(name),
  }));
}

// Pipes

/** The settings that Nest's own pipes keep. A pipe that is given as a class has none. */
interface Pipe {
  options?: { optional?: boolean; items?: TypeOption; separator?: string };
  enumType?: ParamOptions['enum'];
  defaultValue?: unknown;
  isTransformEnabled?: boolean;
  validatorOptions?: { whitelist?: boolean };
  transform?(value: unknown, metadata: object): unknown;
}

const instanceOf = (pipe: unknown) =>
  (typeof pipe === 'function' ? Object.create(pipe.prototype as object) : pipe) as Pipe;

/** By the name of Nest's export. Not every version has them all. */
const PARSERS: Record<string, (pipe: Pipe, place: Place) => Stated> = {
  ParseIntPipe: () => ({ type: 'integer' }),
  ParseFloatPipe: () => ({ type: Number }),
  ParseBoolPipe: () => ({ type: Boolean }),
  ParseDatePipe: () => ({ type: Date }),
  ParseUUIDPipe: () => ({ schema: { type: 'string', format: 'uuid' } }),
  ParseEnumPipe: ({ enumType }) => ({ enum: enumType }),
  ParseArrayPipe: ({ options }, place) => ({
    type: [options?.items ?? String],
    ...(place === 'path' && { spelling: { kind: 'joined', separator: options?.separator || ',' } }),
  }),
  DefaultValuePipe: ({ defaultValue }) => ({
    optional: true,
    ...(typeof defaultValue !== 'object' && { default: defaultValue }),
  }),
};

const parserOf = (pipe: Pipe) =>
  Object.entries(PARSERS).find(([name]) => {
    const type = (nest as Record<string, unknown>)[name];
    return typeof type === 'function' && pipe instanceof type;
  })?.[1];

function statedByPipes(pipes: readonly unknown[], place: Place): Stated {
  const stated: Stated = {};
  for (const pipe of pipes.map(instanceOf)) {
    const parser = parserOf(pipe);
    if (!parser) continue;
    Object.assign(stated, parser(pipe, place));
    stated.optional ??= pipe.options?.optional === true;
  }
  return stated;
}

/** The first of the application's own pipes on an argument, unless it may do more than convert. */
function callbackOfPipes(
  pipes: readonly unknown[],
  { place, sentAs, designType }: Source,
): Convert | undefined {
  const first = pipes.find((pipe) => !(instanceOf(pipe) instanceof nest.DefaultValuePipe));
  const pipe = first === undefined ? undefined : instanceOf(first);
  if (!pipe || parserOf(pipe) || schemaHeldBy(pipe) || isAsyncFunction(pipe.transform))
    return undefined;
  const metadata = { type: place === 'path' ? 'param' : place, data: sentAs, metatype: designType };
  // A class is not constructed, so it has none of the services that it would load a value with.
  return (value) => pipe.transform?.(value, metadata);
}

/** What all the pipes of an argument do with a DTO. Of one that is not Nest's, little is known. */
function pipingOf(all: readonly unknown[], source: Source): Piping & { passesAll: boolean } {
  // Only an argument goes through pipes, and they read it by its declared class.
  const isValidated = source.index !== undefined && isDtoClass(source.designType);
  const pipes = isValidated ? all.map(instanceOf).filter((pipe) => !parserOf(pipe)) : [];
  const isNests = (pipe: Pipe) => pipe.transform === nest.ValidationPipe.prototype.transform;
  const strips = pipes.some((pipe) => pipe.validatorOptions?.whitelist === true);
  // With any option for the validator, a ValidationPipe gives a plain copy of its instance.
  const passesAsSent = (pipe: Pipe) =>
    isNests(pipe) &&
    !pipe.isTransformEnabled &&
    Object.keys(pipe.validatorOptions ?? {}).length <= 1;
  return {
    strips,
    instantiates: !pipes.every(passesAsSent),
    passesAll: !strips && pipes.every(isNests),
  };
}
