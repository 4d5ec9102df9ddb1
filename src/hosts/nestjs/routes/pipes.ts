// What the pipes of a route's argument say about the value that a client sends.
import { isAsyncFunction } from 'node:util/types';
import * as nest from '@nestjs/common';
import type { Class, ParamOptions, TypeOption } from '../../../../decorators/options';
import type { Convert, Spelling } from './spelling';
import { schemaHeldBy } from './zod';

export type Place = 'path' | 'query' | 'body';

/**
 * What pipes or Swagger's decorators say about a parameter, in the terms of toolbind's `@Param`.
 */
export type Stated = ParamOptions & { description?: string; spelling?: Spelling };

/** The settings that Nest's own pipes keep. A pipe that is given as a class has none. */
interface Pipe {
  options?: { optional?: boolean; items?: TypeOption; separator?: string };
  enumType?: ParamOptions['enum'];
  defaultValue?: unknown;
  isTransformEnabled?: boolean;
  expectedType?: Class;
  validatorOptions?: { whitelist?: boolean; groups?: string[] } & Record<string, unknown>;
  transformOptions?: { excludeExtraneousValues?: boolean; strategy?: string };
  transform?: (value: unknown, metadata: object) => unknown;
}

/**
 * A pipe as an object. A class is not constructed, so its object has neither settings nor services.
 */
const instanceOf = (pipe: unknown) =>
  (typeof pipe === 'function' ? Object.create(pipe.prototype as object) : pipe) as Pipe;

/** What each of Nest's pipes states, by the name of its export. Not every version has them all. */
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

export function statedByPipes(pipes: readonly unknown[], place: Place): Stated {
  const stated: Stated = {};
  for (const pipe of pipes.map(instanceOf)) {
    if (pipe.expectedType) stated.type = pipe.expectedType;
    const parser = parserOf(pipe);
    if (!parser) continue;
    Object.assign(stated, parser(pipe, place));
    stated.optional ??= pipe.options?.optional === true;
  }
  return stated;
}

/**
 * The first of the application's own pipes on an argument, to be given samples. Nothing if it may
 * do more than convert: it is async, or holds an object such as a repository.
 */
export function callbackOfPipes(pipes: readonly unknown[], metadata: object): Convert | undefined {
  const pipe = pipes.map(instanceOf).find((one) => !(one instanceof nest.DefaultValuePipe));
  if (!pipe || parserOf(pipe) || schemaHeldBy(pipe)) return undefined;
  const holdsObject = Object.values(pipe).some((value) => typeof value === 'object' && value);
  if (holdsObject || isAsyncFunction(pipe.transform)) return undefined;
  return (value) => pipe.transform?.(value, metadata);
}

/** What an argument's pipes do with a DTO. */
export interface Piping {
  /** The handler gets an instance, with the class's initial values and transforms. */
  instantiates: boolean;
  /** They remove the properties that have no validator. */
  keepsValidated: boolean;
  /** They remove the properties that have no `@Expose`. */
  keepsExposed: boolean;
  /** They are known to remove nothing. */
  passesAll: boolean;
  /** They let every property be absent. */
  skipsMissing: boolean;
  groups: string[] | undefined;
}

/**
 * Reads the options of the `ValidationPipe`s among `all`. `isComplete` says that no pipe is
 * missing.
 */
export function pipingOf(all: readonly unknown[], isComplete: boolean): Piping {
  const given = all.filter((pipe) => !parserOf(instanceOf(pipe)));
  // Only Nest's own `transform` is known. A subclass given as a class is not: its constructor sets
  // the options.
  const isKnown = (pipe: unknown) =>
    pipe === nest.ValidationPipe ||
    (pipe as Pipe).transform === nest.ValidationPipe.prototype.transform;
  const pipes = given.map(instanceOf);
  const validating = pipes.filter((pipe) => pipe instanceof nest.ValidationPipe) as Pipe[];
  const options = validating.map(({ validatorOptions = {} }) => validatorOptions);

  const keepsValidated = options.some(({ whitelist }) => whitelist);
  const keepsExposed = validating.some(
    ({ transformOptions: { excludeExtraneousValues, strategy } = {} }) =>
      excludeExtraneousValues === true || strategy === 'excludeAll',
  );
  // With any option for the validator, a ValidationPipe gives a plain copy of its instance.
  const passesAsSent = ({ isTransformEnabled, validatorOptions = {} }: Pipe) =>
    !isTransformEnabled && Object.keys(validatorOptions).length <= 1;
  const areKnown = given.every(isKnown);
  const holdsInAll = (test: (one: (typeof options)[number]) => unknown) =>
    options.length > 0 && options.every(test);
  return {
    instantiates: !(isComplete && areKnown && pipes.every(passesAsSent)),
    keepsValidated,
    keepsExposed,
    passesAll: areKnown && !keepsValidated && !keepsExposed,
    skipsMissing: holdsInAll((one) => one.skipMissingProperties ?? one.skipUndefinedProperties),
    groups: holdsInAll(({ groups }) => groups?.length)
      ? options.flatMap(({ groups }) => groups!)
      : undefined,
  };
}
