import * as nest from '@nestjs/common';
import type { ParamOptions, TypeOption } from '../../../../decorators/options';

/** What pipes or Swagger's decorators say about a parameter, in the terms of toolbind's `@Param`. */
export type Stated = ParamOptions & { description?: string; separator?: string };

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

export function statedByPipes(pipes: readonly unknown[]): Stated {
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

export function statedBySwagger(handler: object, place: string, name: string): Stated {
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
