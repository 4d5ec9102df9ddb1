// What the decorators of @nestjs/swagger, which need not be installed, say of a route.
import type { Class, TypeOption } from '../../../../decorators/options';
import { ToolDefinitionError } from '../../../core/errors';
import type { JsonSchema } from '../../../core/tool-info';
import { isDtoClass } from '../../../registry/types/named-type';
import { outgoingType } from '../../../registry/types/outgoing-type';
import { toJsonSchema } from '../../../schema/to-json-schema';
import type { Stated } from './pipes';
import type { Declared } from './route-parameters';
import type { Spelling } from './spelling';
import { schemaHeldBy } from './zod';

/** The words of `@ApiOperation`. */
export function summaryOf(handler: object): string {
  const { summary, description } = (Reflect.getMetadata('swagger/apiOperation', handler) ??
    {}) as Record<string, string | undefined>;
  return [summary, description].filter(Boolean).join('\n\n');
}

/** What `@ApiParam` and `@ApiQuery` record. */
interface ApiParameter {
  name?: string;
  in?: string;
  description?: string;
  required?: boolean;
  type?: unknown;
  isArray?: boolean;
  schema?: { type?: string; enum?: string[]; items?: { type?: string; enum?: string[] } };
  style?: string;
  explode?: boolean;
  content?: Record<string, unknown>;
}

const API_TYPES = new Map<unknown, TypeOption>([
  ...[String, Number, Boolean].flatMap((type) => [
    [type, type] as const,
    [type.name.toLowerCase(), type] as const,
  ]),
  ['integer', 'integer'],
]);

export function statedBySwagger({ handler }: Declared, place: string, name: string): Stated {
  const all = (Reflect.getMetadata('swagger/apiParameters', handler) ?? []) as ApiParameter[];
  const found = all.find((parameter) => parameter.in === place && parameter.name === name);
  if (!found) return {};
  const { description, required, schema } = found;
  const isList = found.isArray ?? schema?.type === 'array';
  const values = schema?.items?.enum ?? schema?.enum;
  const type = API_TYPES.get(
    found.type ?? (isList ? (schema?.items?.type ?? typeof values?.[0]) : schema?.type),
  );
  return {
    description,
    optional: required === false,
    spelling: spellingOf(found),
    ...(type && { type: isList ? [type] : type }),
    ...(values && { enum: values }),
  };
}

/** By OpenAPI's `style`. Only `form`, the default, repeats its key unless told otherwise. */
const SEPARATORS: Record<string, string | undefined> = {
  form: ',',
  simple: ',',
  spaceDelimited: ' ',
  pipeDelimited: '|',
};

function spellingOf(parameter: ApiParameter): Spelling | undefined {
  const { content, style = parameter.in === 'path' ? 'simple' : 'form' } = parameter;
  if (content && 'application/json' in content) return { kind: 'json' };
  const repeatsKey = parameter.in === 'query' && (parameter.explode ?? style === 'form');
  const separator = SEPARATORS[style];
  return separator && !repeatsKey ? { kind: 'joined', separator } : undefined;
}

/** What `@ApiResponse` and its short forms record, by status. */
interface ApiResponse {
  type?: unknown;
  isArray?: boolean;
  schema?: JsonSchema;
}

/** The JSON of a route's successful response, where that is documented. Nothing enforces it. */
export function documentedResponse({ handler, origin }: Declared): JsonSchema | undefined {
  const all = (Reflect.getMetadata('swagger/apiResponse', handler) ?? {}) as Record<
    string,
    ApiResponse
  >;
  const [, response] =
    Object.entries(all).find(
      ([status, { type, schema }]) => /^(2..|default)$/.test(status) && (type ?? schema),
    ) ?? [];
  if (!response) return undefined;
  const { type, isArray, schema } = response;
  // A reference leads into an OpenAPI document, which a tool does not have.
  if (schema) return JSON.stringify(schema).includes('"$ref"') ? undefined : schema;
  const isLazy = typeof type === 'function' && !type.prototype;
  const named = isLazy ? (type as () => unknown)() : type;
  const item: unknown = Array.isArray(named) ? named[0] : named;
  const isList = isArray === true || Array.isArray(named);
  const scalar = API_TYPES.get(item) as Class | string | undefined;
  if (scalar) {
    const items = { type: typeof scalar === 'string' ? scalar : scalar.name.toLowerCase() };
    return isList ? { type: 'array', items } : items;
  }
  if (!isDtoClass(item) || schemaHeldBy(item)) return undefined;
  try {
    const items = outgoingType(item, origin, { onlyDescribes: true });
    return toJsonSchema(isList ? { kind: 'array', items } : items);
  } catch (error) {
    // Documentation that cannot be followed must not cost the route its tool.
    if (error instanceof ToolDefinitionError) return undefined;
    throw error;
  }
}
