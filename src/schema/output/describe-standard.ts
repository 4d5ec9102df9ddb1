import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import type { JsonSchema } from '../../core/json-schema';
import { LIVE_SCHEMAS } from './live-values';

const liveSchemaOf = (type: string): JsonSchema | undefined =>
  type === 'date' || type === 'bigint' ? { ...LIVE_SCHEMAS[type] } : undefined;

/** By vendor, the options with which a library describes Dates and bigints as their JSON. */
const LIBRARY_OPTIONS: Record<string, Record<string, unknown> | undefined> = {
  zod: {
    unrepresentable: ({ zodSchema }: { zodSchema: { _zod: { def: { type: string } } } }) =>
      liveSchemaOf(zodSchema._zod.def.type) ?? 'throw',
  },
  valibot: {
    overrideSchema: ({ valibotSchema }: { valibotSchema: { type: string } }) =>
      liveSchemaOf(valibotSchema.type),
  },
};

/** The JSON of what a Standard Schema takes or gives. Throws if the library cannot say. */
export function describeStandard(
  { vendor, jsonSchema }: { vendor: string; jsonSchema?: StandardJSONSchemaV1.Converter },
  side: 'input' | 'output',
): JsonSchema {
  if (!jsonSchema) {
    throw new Error(
      `this ${vendor} schema cannot describe itself as JSON Schema. Use zod 4.2 or ` +
        'later, or wrap a Valibot schema in toStandardJsonSchema()',
    );
  }
  const libraryOptions = LIBRARY_OPTIONS[vendor];
  const { $schema, ...schema } = jsonSchema[side]({ target: 'draft-2020-12', libraryOptions });
  return schema;
}
