import type { JsonSchema } from '../../core/json-schema';
import { type Field, type Rule, withoutNull } from '../model';

/** True for a value that is certain to pass as it is. False says nothing. */
export type QuickAccept = (value: unknown) => boolean;

export const NEVER: QuickAccept = () => false;

/**
 * For a scalar field whose rules are all among the commonest, a test made from the keywords that
 * state them. It can only accept: any other value goes to the reader and to class-validator.
 */
export function quickAccept(
  field: Field,
  schema: JsonSchema,
  stated: ReadonlySet<Rule>,
): QuickAccept {
  const { rules = [], condition } = field.checks ?? {};
  if (field.role || field.transform || condition) return NEVER;
  if (!rules.every((rule) => stated.has(rule) && rule.isCommon())) return NEVER;
  const type = withoutNull(field.type);
  // An enum's other rules, such as a length, may exclude some of its members.
  if (type.kind === 'enum' && rules.every((rule) => rule.meaning.values)) {
    const members = new Set<unknown>(type.values);
    return (value) => members.has(value);
  }
  if (type.kind === 'boolean') return (value) => typeof value === 'boolean';
  if (type.kind === 'string')
    return acceptString(schema, rules.find((rule) => rule.meaning.regExp)?.meaning.regExp);
  return type.kind === 'number' || type.kind === 'integer'
    ? acceptNumber(schema, type.kind)
    : NEVER;
}

function acceptNumber(schema: JsonSchema, kind: 'number' | 'integer'): QuickAccept {
  const {
    minimum = -Infinity,
    maximum = Infinity,
    exclusiveMinimum = -Infinity,
  } = schema as Record<string, number | undefined>;
  const whole = kind === 'integer';
  return (value) =>
    typeof value === 'number' &&
    (whole ? Number.isSafeInteger(value) : Number.isFinite(value)) &&
    value >= minimum &&
    value <= maximum &&
    value > exclusiveMinimum;
}

/** The validator counts a surrogate pair as one character, and a variation selector as none. */
function hasPlainStart(text: string, length: number): boolean {
  for (let at = 0; at < length; at++) if (text.charCodeAt(at) >= 0xd800) return false;
  return true;
}

function acceptString(schema: JsonSchema, regExp: RegExp | undefined): QuickAccept {
  const { minLength = 0, maxLength = Infinity } = schema as Record<string, number | undefined>;
  const pattern = regExp && new RegExp(regExp, regExp.flags.replace('g', ''));
  return (value) =>
    typeof value === 'string' &&
    value.length >= minLength &&
    value.length <= maxLength &&
    hasPlainStart(value, minLength) &&
    (pattern === undefined || pattern.test(value));
}
