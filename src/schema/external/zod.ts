import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { JsonSchema } from '../../core/json-schema';
import { isLargeValue } from './large-value';

interface Zod {
  safeParseAsync(
    value: unknown,
    context?: { abortEarly: boolean },
  ): Promise<{ data?: unknown; error?: StandardSchemaV1.FailureResult }>;
}

/** What zod passes to its `unrepresentable` option. */
interface Unrepresentable {
  zodSchema: { _zod: { def: { type: string; coerce?: boolean } } };
}

/** Marks the place of a `z.coerce.date()`. The model never sees this keyword. */
export const COERCED_DATE = 'x-toolbind-coerced-date';

export const isZod = (schema: StandardSchemaV1): schema is StandardSchemaV1 & Zod =>
  schema['~standard'].vendor === 'zod' && 'safeParseAsync' in schema;

/** zod's own JSON Schema, with a date-time string for each `z.coerce.date()`. */
export function describeZod(converter: StandardJSONSchemaV1.Converter): JsonSchema {
  const target = 'draft-2020-12';
  try {
    return converter.input({ target });
  } catch (error) {
    let asked = false;
    const unrepresentable = ({ zodSchema }: Unrepresentable) => {
      asked = true;
      const { type, coerce } = zodSchema._zod.def;
      if (type !== 'date') return 'throw';
      if (!coerce)
        throw new Error('JSON has no dates, so z.date() takes none. Use z.coerce.date()');
      return { type: 'string', format: 'date-time', [COERCED_DATE]: true };
    };
    const schema = converter.input({ target, libraryOptions: { unrepresentable } });
    // A zod that takes no function here has just written "any value" for all it cannot describe.
    if (!asked) throw error;
    return schema;
  }
}

/** zod's standard entry runs an async refinement twice, and leaves one rejection unhandled. */
export async function validateWithZod(schema: Zod, value: unknown) {
  const context = isLargeValue(value) ? { abortEarly: true } : undefined;
  const { data, error } = await schema.safeParseAsync(value, context);
  return error ?? { value: data };
}
