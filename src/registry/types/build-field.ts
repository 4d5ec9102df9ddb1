import { DEFAULT_LIMITS } from '../../core/limits';
import type { JsonSchema } from '../../core/tool-info';
import { count, warnOnce } from '../../runtime/messages';
import { showValue } from '../../schema/describe';
import { eachOf, type Field, type Rule, type ValueType, withoutNull } from '../../schema/model';
import { readerOf } from '../../schema/read-arguments';
import { Reading } from '../../schema/read/reading';
import { transformInputOf } from '../../schema/read/transform-input';
import { mistake } from '../mistakes';
import type { Declaration } from './declaration';
import { inferType } from './infer-type';
import { builtInName } from './named-type';

/** One parameter or DTO property in the type model. */
export function buildField(declared: Declaration): Field {
  const { name, key, options, hint, docs, validators, transform } = declared;
  const inferred = inferType(declared);
  const inner = withoutNull(inferred);
  const type: ValueType = isNullable(declared, inferred)
    ? { kind: 'nullable', type: inner }
    : inner;
  const initialised = hasUsableInitialValue(declared, inner);
  const field: Field = {
    name,
    key,
    type,
    required:
      !(options.optional ?? (initialised || mayBeAbsent(declared))) &&
      options.default === undefined,
    description: options.description || docs?.description || hint.description,
    default: options.default,
    shownDefault: shownDefault(declared, initialised),
    checks: validators.rules.length > 0 || validators.condition ? validators : undefined,
    onNullDropped: hidesNullability(declared) ? () => warnOfDroppedNull(declared) : undefined,
    transform: transform && {
      apply: transform,
      input: declared.isOutgoing
        ? { form: 'value' }
        : transformInputOf(transform, type, { ...declared, isStated: 'type' in options }),
      typed: 'type' in options || options.schema || declared.typeDecorator ? 'input' : 'output',
      always: declared.exposed === true,
      nestedGroups: validators.nested ? (declared.groups ?? []) : undefined,
    },
  };
  checkDefault(field, declared);
  if (docs?.keywords) field.description = withAdvice(field, docs.keywords);
  return field;
}

function shownDefault({ initial, hint }: Declaration, initialised: boolean): unknown {
  if (initial && !initialised) return undefined;
  return initial?.constant ? initial.value : hint.default;
}

/**
 * Whether an `@IsOptional()` property may take null without showing it. Without `strictNullChecks`,
 * or without metadata, `string | null` looks like `string`.
 */
function hidesNullability({ options, validators, hint, docs }: Declaration): boolean {
  const stated = options.nullable ?? docs?.nullable;
  return validators.optional && stated === undefined && !options.schema && !hint.type;
}

function warnOfDroppedNull({ where, decorator }: Declaration): void {
  warnOnce(
    'TOOLBIND_NULL_DROPPED',
    `${where}: a model sent null, which was read as "left out". toolbind cannot tell whether the ` +
      `type allows null. Give ${decorator} the option { nullable: true } to receive it, or ` +
      '{ nullable: false } to keep this reading, or generate the types with "toolbind extract".',
  );
}

function mayBeAbsent({ validators, hint, docs, admitted, decorator }: Declaration): boolean {
  const { optional, lenient, condition, rules } = validators;
  if (optional || lenient || condition) return true;
  if (admitted && !docs) return true;
  // A DTO's validators overrule its `?`, as they do in `validate`.
  if (decorator === '@Param' || rules.length === 0) return !!(hint.optional || docs?.optional);
  return rules.every((rule) => rule.conditional);
}

function isNullable(declared: Declaration, inferred: ValueType): boolean {
  const { options, validators, hint, docs, designType, initial } = declared;
  if (options.nullable !== undefined) return options.nullable;
  if (validators.condition && !validators.optional) return true;
  const allowed =
    validators.optional || validators.rules.length === 0 || declared.decorator === '@Param';
  if (allowed && docs?.nullable) return true;
  if (hint.type) return allowed && inferred.kind === 'nullable';
  // The compiler emits `Object` for `string | null`, and `String` for `note?: string`.
  const union =
    builtInName(designType) === 'Object' && !('type' in options) && inferred.kind !== 'record';
  return validators.optional && (initial?.value === null || (union && !initial));
}

/** False for one that fails its validators: `name = ''` under `@IsNotEmpty()` only quiets the compiler. */
function hasUsableInitialValue({ initial, validators }: Declaration, type: ValueType): boolean {
  if (!initial) return false;
  const { value, instance } = initial;
  if (type.kind === 'object' && value !== null) {
    const held = value as Record<string, unknown>;
    const isFilled = ({ key, checks }: Field) =>
      held[key] !== undefined && passes(checks?.rules ?? [], held[key], held);
    if (!type.fields.filter((field) => field.required).every(isFilled)) return false;
  }
  return passes(validators.rules, value, instance);
}

const passes = (rules: readonly Rule[], value: unknown, holder: object) =>
  rules.every((rule) => !rule.builtIn || rule.each || rule.test(value, holder, value));

function checkDefault({ type, default: value }: Field, declared: Declaration): void {
  if (value === undefined || (typeof value === 'object' && value !== null)) return;
  const reading = new Reading(DEFAULT_LIMITS, ['default']);
  readerOf(type)(value, reading);
  if (reading.failures > 0) throw mistake(declared, `${reading.summary()} Change the default.`);
}

type Phrase = (value: never, keywords: JsonSchema) => string | false;

/** OpenAPI 3.0 makes a bound exclusive with `true` beside it, and 3.1 with a number of its own. */
const PHRASES: Record<string, Phrase> = {
  type: (type: string) => type === 'integer' && 'an integer',
  enum: (values: unknown[]) => `one of ${values.map(showValue).join(', ')}`,
  minimum: (n: number, all) => `${all.exclusiveMinimum === true ? 'above' : 'at least'} ${n}`,
  maximum: (n: number, all) => `${all.exclusiveMaximum === true ? 'below' : 'at most'} ${n}`,
  exclusiveMinimum: (n: number | boolean) => typeof n === 'number' && `above ${n}`,
  exclusiveMaximum: (n: number | boolean) => typeof n === 'number' && `below ${n}`,
  multipleOf: (n: number) => `divisible by ${n}`,
  minLength: (n: number) => `at least ${count(n, 'character')} long`,
  maxLength: (n: number) => `at most ${count(n, 'character')} long`,
  pattern: (source: string) => `text matching /${source}/`,
  format: (name: string) => `in the format ${name}`,
};

const LIST_PHRASES: Record<string, Phrase> = {
  minItems: (n: number) => `a list of at least ${count(n, 'item')}`,
  maxItems: (n: number) => `a list of at most ${count(n, 'item')}`,
  uniqueItems: (unique: boolean) => unique && 'without duplicates',
};

/**
 * A field's description, followed by the limits that only its documentation states. They become
 * sentences and not schema keywords, because nothing enforces them.
 */
function withAdvice(field: Field, documented: JsonSchema): string | undefined {
  const enforced = enforcedKeywords(field);
  const should = (subject: string, phrases: Record<string, Phrase>) => {
    const said = Object.entries(phrases)
      .filter(([keyword]) => documented[keyword] !== undefined && !enforced.has(keyword))
      .flatMap(([keyword, phrase]) => phrase(documented[keyword] as never, documented) || []);
    return said.length > 0 && `${subject} be ${said.join(', and ')}.`;
  };
  const isList = eachOf(field.type) !== undefined;
  const hasOwnDefault = (field.default ?? field.shownDefault) !== undefined;
  const mayUseDefault = !field.required && !hasOwnDefault && documented.default !== undefined;
  const examples = (documented.examples ?? []) as unknown[];
  const advice = [
    isList && should('Should', LIST_PHRASES),
    should(isList ? 'Each item should' : 'Should', PHRASES),
    mayUseDefault && `Documented default: ${showValue(documented.default)}.`,
    examples.length > 0 && `For example: ${examples.map(showValue).join(' or ')}.`,
  ].filter(Boolean);
  if (advice.length === 0) return field.description;
  return [field.description?.replace(/(?<![.!?:])$/, '.'), ...advice].filter(Boolean).join(' ');
}

/** The keywords on which the type or a validator has the last word. */
function enforcedKeywords({ type, checks }: Field): Set<string> {
  const value = withoutNull(type);
  const item = withoutNull(eachOf(value) ?? value);
  const ofRules = (checks?.rules ?? []).flatMap(({ meaning, each }) => {
    if (meaning.values) return ['enum'];
    // Text that no keyword describes is described in words, as "an email address" is.
    if (meaning.implies === 'string' && !meaning.keywords) return ['format', 'pattern'];
    return Object.keys(meaning.keywords?.(each ? item : value) ?? {});
  });
  return new Set([
    ...ofRules,
    ...(ofRules.includes('exclusiveMinimum') ? ['minimum'] : []),
    ...(ofRules.includes('exclusiveMaximum') ? ['maximum'] : []),
    ...(item.kind === 'enum' ? ['enum'] : []),
    ...(item.kind === 'number' ? [] : ['type']),
    ...(item.kind === 'string' ? [] : ['format']),
  ]);
}
