import { DEFAULT_LIMITS } from '../../core/limits';
import { type Field, type Rule, type ValueType, withoutNull } from '../../schema/model';
import { readerOf } from '../../schema/read';
import { Reading } from '../../schema/read/reading';
import { mistake } from '../mistakes';
import { warnOfDroppedNull } from '../warnings';
import { withAdvice } from './advice';
import { builtInName } from './built-in-name';
import type { Declaration } from './declaration';
import { inferType } from './infer-type';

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
      typed: 'type' in options || options.schema || declared.typeDecorator ? 'input' : 'output',
      always: declared.exposed === true,
      nestedGroups: validators.nested ? (declared.groups ?? []) : undefined,
    },
  };
  checkDefault(field, declared);
  return { ...field, description: withAdvice(field, docs?.keywords) };
}

function shownDefault({ initial, hint }: Declaration, initialised: boolean): unknown {
  if (initial && !initialised) return undefined;
  return initial?.constant ? initial.value : hint.default;
}

/**
 * `@IsOptional()` lets null through a `ValidationPipe`. But without `strictNullChecks`, or without
 * metadata, `string | null` looks like `string`, for which a strict model's null means "left out".
 */
function hidesNullability({ options, validators, hint, docs }: Declaration): boolean {
  const stated = options.nullable ?? docs?.nullable;
  return validators.optional && stated === undefined && !options.schema && !hint.type;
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

/** `name = ''` under `@IsNotEmpty()` only quiets the compiler: the model still has to send it. */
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
