// From the arguments of a route's handler to the flat parameters of its tool.
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { Class } from '../../../../decorators/options';
import type { MethodRecord, ParamRecord } from '../../../../decorators/records';
import { ToolContext } from '../../../core/tool-context';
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
import { statedBySwagger } from './swagger';
import { callbackOfPipes, pipingOf, type Place, type Stated, statedByPipes } from './pipes';
import { inUrl, wireField } from './wire-type';
import { describeSent, firstCallbackOf, mayBeAbsent, schemaHeldBy } from './zod';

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
  /**
   * The pipes of the application, and those of the controller and the method: classes or instances.
   * Not all `areKnown` to the command, which does not run `main.ts`.
   */
  pipes: { global: readonly unknown[]; own: readonly unknown[]; areKnown: boolean };
}

const PLACES: Partial<Record<RouteParamtypes, Place>> = {
  [RouteParamtypes.PARAM]: 'path',
  [RouteParamtypes.QUERY]: 'query',
  [RouteParamtypes.BODY]: 'body',
};

/**
 * One source of parameters: an argument of the handler, or the `query` or `body` of its `@Tool`.
 */
interface Source extends Pick<RouteArgument, 'pipes' | 'schema'> {
  place: Place;
  sentAs: string | undefined;
  where: string;
  index?: number;
  designType?: unknown;
  own?: ParamRecord;
  hint: Hint;
}

/**
 * The parameters that a route's `@Param`, `@Query` and `@Body` declare, and the rest of its path.
 */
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

/**
 * Throws for an argument that is meant to come from the call, and would not. Only Nest's decorators
 * fill a handler's arguments: toolbind's `@Param` just describes one of those.
 */
export function assertArgumentsFilled(route: Declared, path: string, input: RouteInput): void {
  const { type, record, origin } = route;
  const { key, params, contexts, arity } = record;
  const designTypes = designTypesOf(route);
  const count = Math.max(arity, designTypes.length, ...params.map(({ index }) => index + 1));
  const ofNest = routeArgumentsOf(type, key).filter(({ index }) => index < count);
  const inPath = [...path.matchAll(PATH_PARAMETER)].map(([, name]) => name);
  const useNest = "Give it @Param, @Query or @Body from '@nestjs/common'";

  function problemAt(index: number): string | undefined {
    const nest = ofNest.find((argument) => argument.index === index);
    const place = nest?.kind === undefined ? undefined : PLACES[nest.kind];
    const own = params.filter((param) => param.index === index).length;
    if (contexts.includes(index)) {
      return place || own > 0
        ? '@Context() would replace its value. Give the context an argument of its own.'
        : undefined;
    }
    if (own > 1) return "it has more than one of toolbind's @Param. Keep one.";
    if (own > 0 && !nest) return `toolbind's @Param does not fill a route's argument. ${useNest}.`;
    if (own > 0 && !place) {
      return (
        "Nest fills it from the request, whatever toolbind's @Param says. Remove that. If it reads " +
        'the query or the body, state those with "query" or "body" in @Tool.'
      );
    }
    if (
      own > 0 &&
      place === 'path' &&
      typeof nest!.data === 'string' &&
      !inPath.includes(nest!.data)
    ) {
      return `the path has no ":${nest!.data}". Add it there, or use Nest's @Query or @Body.`;
    }
    if (!nest && designTypes[index] === ToolContext) return 'nothing fills it. Add @Context().';
    const isInputLost = ofNest.length === 0 && params.length === 0 && input.parameters.length > 0;
    return isInputLost && index < arity ? `nothing fills it. ${useNest}.` : undefined;
  }

  buildAll(Array.from({ length: count }), (_, index) => {
    const problem = problemAt(index);
    if (problem) throw mistake({ where: `${origin}, argument ${index + 1}` }, problem);
  });
}

/** The types of a handler's arguments, as far as the compiler has recorded them. */
export const designTypesOf = ({ type, record }: Declared) =>
  (Reflect.getMetadata('design:paramtypes', type.prototype, record.key) ?? []) as unknown[];

const RENAMED = { path: 'InPath', query: 'InQuery', body: 'InBody' };

function sourcesOf(route: Declared): Source[] {
  const { type, record, hints, origin } = route;
  const { key, params, tool = {} } = record;
  const designTypes = designTypesOf(route);
  const sources = routeArgumentsOf(type, key).flatMap(
    ({ kind, index, data, ...piped }): Source[] => {
      const place = kind === undefined ? undefined : PLACES[kind];
      const sentAs = typeof data === 'string' && data !== '' ? data : undefined;
      const own = params.find((param) => param.index === index);
      const isOmitted =
        sentAs && place !== 'path' && listOf(tool.omit).includes(own?.name ?? sentAs);
      if (!place || (!sentAs && place !== 'path' && tool[place] === false)) return [];
      const where = `${origin}, argument ${index + 1}`;
      const source = { ...piped, place, sentAs, where, index, own, hint: hints[index] ?? {} };
      // An omitted value is declared as text, since its own type may be one that cannot be
      // described.
      if (isOmitted)
        return [{ ...source, own: { ...own, index, type: String }, hint: {}, pipes: [] }];
      return [{ ...source, designType: designTypes[index] }];
    },
  );

  const wholeIn = (place: Place) => sources.find((one) => one.place === place && !one.sentAs);
  // `@UsePipes(new ZodPipe(schema))` gets every argument, and is written for the main one.
  const main = wholeIn('body') ?? wholeIn('query');
  if (main) main.schema ??= route.pipes.own.map(schemaHeldBy).find(Boolean);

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

/** One parameter for a named argument, and one for each property of a DTO or a schema. */
function parametersOf(source: Source, route: Declared): RouteParameter[] {
  const { place, sentAs, where, index, designType, own, hint, pipes } = source;
  const held = own?.type
    ? undefined
    : (own?.schema ?? source.schema ?? [...pipes, designType].map(schemaHeldBy).find(Boolean));
  // `@Param() params`, without a class, says no more than the path does.
  if (place === 'path' && !sentAs && designType === Object && !held && !own) return [];

  const metadata = { type: place === 'path' ? 'param' : place, data: sentAs, metatype: designType };
  const ofPipe = sentAs && designType !== String ? callbackOfPipes(pipes, metadata) : undefined;
  const { spelling: statedSpelling, ...stated } = statedOf(source, route, held, ofPipe);
  // Pipes read an argument by its declared class. A handler may do as much with stated input.
  const isPiped = index !== undefined && isDtoClass(stated.type ?? designType);
  const all = isPiped ? [...route.pipes.global, ...route.pipes.own, ...pipes] : [];
  const piping = pipingOf(all, isPiped && route.pipes.areKnown);

  const param = {
    groups: piping.groups,
    ...stated,
    ...own,
    index: 0,
    name: own?.name ?? sentAs ?? place,
  };
  if (held) param.schema = described(held, where);
  const policy = route.unvalidated.policyFor(piping.passesAll);
  const declared = buildField(declare(param, where, designType, hint, policy));
  const sent = wireField(declared, piping, where);

  /** The first of the application's callbacks that gets the argument, or its property `key`. */
  function callbackFor({ name, transform }: Field, key?: string): Convert | undefined {
    if (transform && piping.instantiates && !transform.apply.isAsync) {
      return (value) => transform.apply(value, { [name]: value, [key ?? name]: value });
    }
    const ofSchema = held && firstCallbackOf(held, key);
    return ofPipe ?? (ofSchema && ((value) => ofSchema(value, { addIssue() {}, issues: [] })));
  }

  function parameter(
    field: Field,
    key: string | undefined,
    stated?: Spelling,
    convert?: Convert,
  ): RouteParameter {
    const isStated = stated && (stated.kind !== 'joined' || kindOf(field.type) === 'list');
    const spelling = isStated
      ? stated
      : convert && spellingFor(field.type, convert, place !== 'body');
    const shown = place === 'body' ? field : inUrl(field, where);
    const isUntyped = !!sentAs && !held && designType !== Boolean && !hint.type;
    return {
      field: spelling?.kind === 'jsonText' ? withSentence(shown, 'Written as JSON text.') : shown,
      place,
      sentAs: key === undefined ? sentAs : field.name,
      spelling,
      readers:
        index === undefined ? [] : [{ index, key, takesText: isUntyped || designType === String }],
    };
  }

  if (sentAs) return [parameter(sent, undefined, statedSpelling, callbackFor(declared))];
  const members = membersOf(withoutNull(sent.type), place, where);
  if (!members) return [parameter(asWhole(sent, source), undefined)];
  const type = withoutNull(declared.type);
  // Below ES2022, a property without a decorator leaves no trace, and the handler would get
  // nothing.
  const isUnseen = type.kind === 'object' && type.fields.length === 0 && !hint.type && !own;
  if (isUnseen && place !== 'path' && !piping.keepsValidated) {
    throw mistake(
      { where },
      `${type.name} has no property that toolbind can see. Give its properties validators, run ` +
        `"toolbind extract", or write ${place}: false in @Tool if it is empty.`,
    );
  }
  return members.map((member) => {
    const original =
      type.kind === 'object' ? type.fields.find(({ name }) => name === member.name)! : member;
    const { spelling } = statedBySwagger(route, place, member.name);
    return parameter(member, original.key, spelling, callbackFor(original, original.key));
  });
}

/**
 * The one parameter for a query or a body without named properties. It must be an object or a list.
 */
function asWhole(field: Field, { place, where }: Source): Field {
  const { type } = field;
  const anyObject: ValueType = { kind: 'record', items: type };
  if (place === 'body') {
    if (type.kind !== 'any') return field;
    return {
      ...field,
      type: { kind: 'union', options: [anyObject, { kind: 'array', items: type }] },
    };
  }
  const options = type.kind === 'union' ? type.options : [type];
  const mayBeObject = (one: ValueType) =>
    kindOf(one) === 'object' || ['any', 'external'].includes(one.kind);
  if (!options.some(mayBeObject)) {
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

/** What Swagger, a schema and Nest's pipes say of an argument. Later ones win. */
function statedOf(source: Source, route: Declared, schema?: object, convert?: Convert): Stated {
  const { place, sentAs, designType, hint, pipes, own } = source;
  const stated: Stated = {
    // A query value is optional until more is known: Nest lets it be absent, and `?` leaves no
    // trace.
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
    name,
    key: name,
    type: externalType(schema === true ? {} : (schema as object), { where }),
    required: listOf(required).includes(name),
  }));
}
