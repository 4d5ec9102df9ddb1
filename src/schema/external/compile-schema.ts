import type { Ajv, CodeKeywordDefinition } from 'ajv';
import type { JsonSchema } from '../../core/json-schema';
import { canonicalJson } from '../json/canonical-json';
import { addCheckOnceKeywords, type ErrorsIn } from './check-once';
import { addFormats } from './formats';
import { compilePattern } from './patterns';

/** By whether they collect all errors. */
const compilers = new Map<boolean, Ajv>();

/** The validator for a schema that has been through `modernise`. */
export function compileSchema(schema: JsonSchema, mode: { allErrors: boolean }): ErrorsIn {
  const { $async, ...rest } = schema;
  const ajv = compilers.get(mode.allErrors) ?? createCompiler(mode.allErrors);
  compilers.set(mode.allErrors, ajv);
  try {
    const isValid = ajv.compile(rest);
    return (value) => (isValid(value) ? undefined : (isValid.errors ?? []));
  } finally {
    // Otherwise Ajv keeps every schema.
    ajv.removeSchema(rest);
  }
}

/** Ajv loads on first use, so that a program with only decorated tools never pays for it. */
function createCompiler(allErrors: boolean): Ajv {
  const { default: Compiler } = require('ajv/dist/2020') as { default: typeof Ajv };
  const ajv = new Compiler({
    allErrors,
    verbose: true,
    strict: false,
    strictNumbers: true,
    logger: false,
    ownProperties: true,
    code: { regExp: Object.assign(compilePattern, { code: 'compilePattern' }) },
  });
  // A parameter that is itself a schema may refer to this.
  ajv.addMetaSchema(require('ajv/dist/refs/json-schema-draft-07.json') as object, undefined, false);
  addFormats(ajv);
  addCheckOnceKeywords(ajv);
  forgetMissesOfContains(ajv);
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
    validate: (unique: boolean, items: unknown[]) => !unique || areDistinct(items),
  });
}

/** Ajv keeps an error for each item that `contains` passes over, though no such item is wrong. */
function forgetMissesOfContains(ajv: Ajv): void {
  const contains = ajv.getKeyword('contains') as CodeKeywordDefinition;
  ajv.removeKeyword('contains').addKeyword({
    ...contains,
    code(context) {
      const checkItem = context.subschema.bind(context);
      context.subschema = (...item) => {
        const checked = checkItem(...item);
        context.reset();
        return checked;
      };
      contains.code(context);
    },
  });
}

function areDistinct(items: unknown[]): boolean {
  const seen = new Set<string>();
  return items.every((item, index) => seen.add(canonicalJson(item)).size > index);
}

/** In binary, 0.07 / 0.01 is not quite 7, and the error grows with the number. */
function isMultiple(step: number, value: number): boolean {
  if (Number.isInteger(step)) return value % step === 0;
  const steps = Math.abs(value / step);
  return Math.abs(steps - Math.round(steps)) <= 4 * Number.EPSILON * steps;
}
