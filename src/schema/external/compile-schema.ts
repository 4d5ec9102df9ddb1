import type { Ajv, ValidateFunction } from 'ajv';
import type { JsonSchema } from '../../core/json-schema';
import { canonicalJson } from '../json/canonical-json';

type AjvModule = { default: typeof Ajv };

/** Ajv loads on first use, so that a program with only decorated tools never pays for it. */
const DIALECTS: Record<string, (() => AjvModule) | undefined> = {
  'draft-07': () => require('ajv') as AjvModule,
  '2019-09': () => require('ajv/dist/2019') as AjvModule,
  '2020-12': () => require('ajv/dist/2020') as AjvModule,
};

const compilers = new Map<string, Ajv>();

export function compileSchema(schema: JsonSchema, mode: { allErrors: boolean }): ValidateFunction {
  const { $schema = '2020-12', $async, ...rest } = schema;
  const dialect = /draft-07|2019-09|2020-12/.exec(String($schema))?.[0] ?? '';
  const load = DIALECTS[dialect];
  if (!load) throw new Error('its "$schema" must be draft-07, 2019-09 or 2020-12');
  const key = `${dialect} ${mode.allErrors}`;
  const ajv = compilers.get(key) ?? createCompiler(load(), mode.allErrors);
  compilers.set(key, ajv);
  try {
    return ajv.compile(rest);
  } finally {
    // Otherwise Ajv keeps every schema, and refuses a second one with the same `$id`.
    ajv.removeSchema(rest);
  }
}

function createCompiler({ default: Compiler }: AjvModule, allErrors: boolean): Ajv {
  const ajv = new Compiler({
    allErrors,
    verbose: true,
    strict: false,
    strictNumbers: true,
    logger: false,
    ownProperties: true,
  });
  (require('ajv-formats') as typeof import('ajv-formats')).default(ajv);
  ajv.removeKeyword('multipleOf').addKeyword({
    keyword: 'multipleOf',
    type: 'number',
    schemaType: 'number',
    errors: false,
    error: { message: ({ schema }) => `must be a multiple of ${schema}` },
    validate: isMultiple,
  });
  // Ajv's own compares every pair of objects.
  return ajv.removeKeyword('uniqueItems').addKeyword({
    keyword: 'uniqueItems',
    type: 'array',
    schemaType: 'boolean',
    errors: false,
    error: { message: 'must not have duplicate items' },
    validate: (unique: boolean, items: unknown[]) =>
      !unique || new Set(items.map(canonicalJson)).size === items.length,
  });
}

/** In binary, 0.07 / 0.01 is not quite 7, and the error grows with the number. */
function isMultiple(step: number, value: number): boolean {
  if (Number.isInteger(step)) return value % step === 0;
  const steps = Math.abs(value / step);
  return Math.abs(steps - Math.round(steps)) <= 4 * Number.EPSILON * steps;
}
