// What arguments and results both need of a Standard Schema library, and what is special to zod.
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { Refusal } from '../../core/errors';
import type { JsonSchema } from '../../core/tool-info';
import { messageOf } from '../../runtime/messages';
import type { MaybePromise } from '../../runtime/promises';
import type { Path } from '../read/reading';

/** The means by which a schema describes itself. Throws if its library has none. */
export function converterOf(schema: StandardSchemaV1): StandardJSONSchemaV1.Converter {
  const { vendor, jsonSchema }: StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props> =
    schema['~standard'];
  if (jsonSchema) return jsonSchema;
  throw new Error(
    `this ${vendor} schema cannot describe itself as JSON Schema. Use zod 4.2 or ` +
      'later, or wrap a Valibot schema in toStandardJsonSchema()',
  );
}

export function validateWith(
  schema: StandardSchemaV1,
  value: unknown,
): MaybePromise<StandardSchemaV1.Result<unknown>> {
  return isZod(schema) ? validateWithZod(schema, value) : schema['~standard'].validate(value);
}

export function pathOfIssue({ path = [] }: StandardSchemaV1.Issue): Path {
  const keys = path.map((step) => (typeof step === 'object' ? step.key : step));
  return keys.map((key) => (typeof key === 'number' ? key : String(key)));
}

const MOST_VALUES_FOR_ALL_ERRORS = 2_000;
const MOST_VALUES_FOR_A_LIBRARY = 100_000;

/**
 * Whether validation should stop at the first error. Ajv collects all errors in quadratic time,
 * and zod's take a hundred times the memory of the text that caused them.
 */
export const isLargeValue = (value: unknown) => countValues(value) > MOST_VALUES_FOR_ALL_ERRORS;

/**
 * Refuses a value whose errors could fill the heap. A library goes on after a failed `.min()` or
 * `.refine()`, and nothing outside it can stop that.
 */
export function assertNotHuge(value: unknown): void {
  if (countValues(value) <= MOST_VALUES_FOR_A_LIBRARY) return;
  const message = `The arguments hold over ${MOST_VALUES_FOR_A_LIBRARY} values. Send fewer at a time.`;
  throw new Refusal('limit_exceeded', message);
}

function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, child) => sum + countValues(child), 1);
}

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

/** Calls zod's own method. Its standard one runs an async refinement twice, and leaks a rejection. */
async function validateWithZod(schema: Zod, value: unknown) {
  const context = isLargeValue(value) ? { abortEarly: true } : undefined;
  try {
    const { data, error } = await schema.safeParseAsync(value, context);
    return error ?? { value: data };
  } catch (error) {
    // zod spreads its issues into a call, which overflows the stack from about 120,000 of them.
    if (!context || !/call stack size/.test(messageOf(error))) throw error;
    return { issues: [{ message: 'has too many problems to list. Send fewer values at a time' }] };
  }
}
