import { eachOf, type Literal, type Rule, type ValueType } from '../../schema/model';
import { isOfKind } from '../../schema/validators/built-ins';
import { mistake } from '../mistakes';
import type { Site } from './declaration';

interface Mode {
  /** The rules hold only sometimes, so they give a kind of value but do not narrow it. */
  conditional: boolean;
  /** The user named the type, so a validator may narrow it but not replace it. */
  firm?: boolean;
}

const SCALARS = ['string', 'number', 'integer', 'boolean', 'date', 'enum'];

/** A type narrowed by its validators: `number` with `@IsInt()` is an integer. */
export function refineType(type: ValueType, rules: readonly Rule[], mode: Mode): ValueType;
export function refineType(
  type: undefined,
  rules: readonly Rule[],
  mode: Mode,
): ValueType | undefined;
export function refineType(type: ValueType | undefined, rules: readonly Rule[], mode: Mode) {
  if (!type) return impliedType(rules);
  if (type.kind === 'nullable') return { ...type, type: refineType(type.type, rules, mode) };
  const items = eachOf(type);
  if (items) {
    // `each` reaches one level down, so the items of items have no rules.
    const forItems = eachOf(items) ? [] : rules.filter((rule) => rule.each);
    return { ...type, items: refineType(items, forItems, mode) };
  }
  if (!SCALARS.includes(type.kind)) return type;

  const certain = rules.filter((rule) => !rule.conditional && !mode.conditional);
  const lists = [type, ...certain.map((rule) => rule.meaning)].flatMap((source) =>
    'values' in source && source.values ? [source.values] : [],
  );
  if (lists.length > 0) {
    return { kind: 'enum', values: lists.reduce((a, b) => a.filter((value) => b.includes(value))) };
  }
  if (type.kind === 'number' && certain.some((rule) => rule.meaning.implies === 'integer')) {
    return { ...type, kind: 'integer' };
  }
  // `@IsDateString() due: Date` holds a string at run time, whatever its annotation says.
  const kinds = rules.flatMap(({ meaning: { implies } }) =>
    implies === 'integer' ? 'number' : (implies ?? []),
  );
  const agrees = kinds.length === 0 || kinds.some((kind) => isOfKind(type, kind));
  const implied = agrees || mode.firm ? undefined : impliedType(rules);
  return implied ? refineType(implied, rules, { ...mode, firm: true }) : type;
}

function impliedType(rules: readonly Rule[]): ValueType | undefined {
  const implied = rules
    .map((rule) => rule.meaning.implies)
    .find((kind) => kind && kind !== 'array');
  if (implied === 'record') return { kind: 'record', items: { kind: 'any' } };
  if (implied && implied !== 'array') return { kind: implied === 'integer' ? 'number' : implied };
  const values = rules.flatMap((rule) => rule.meaning.values ?? []);
  const kinds = [
    ...new Set(values.map((value) => typeof value as 'string' | 'number' | 'boolean')),
  ];
  return kinds.length > 1 ? { kind: 'enum', values } : kinds[0] && { kind: kinds[0] };
}

/** Applies the `enum` option to a value or, for a list, to its items. */
export function withEnum(type: ValueType, values: readonly Literal[], site: Site): ValueType {
  if (type.kind === 'nullable') return { ...type, type: withEnum(type.type, values, site) };
  if (type.kind === 'array' || type.kind === 'set' || type.kind === 'map') {
    return { ...type, items: withEnum(type.items, values, site) };
  }
  const allowed: ValueType = { kind: 'enum', values };
  const { kind } = type;
  const plain = kind === 'string' || kind === 'number' || kind === 'integer' || kind === 'boolean';
  if (values.length > 0 && (kind === 'enum' || (plain && isOfKind(allowed, kind)))) return allowed;
  throw mistake(site, `"enum" must list values of its type, which is ${kind}. Change one of them.`);
}
