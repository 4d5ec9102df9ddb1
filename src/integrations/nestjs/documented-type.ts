import type { Class } from '../../../decorators/options';
import { builtInName } from '../../registry/types/built-in-name';
import type { Literal, ValueType } from '../../schema/model';

/** By the name of a JSON Schema type or, in lower case, of a constructor. */
const TYPES = new Map<string, ValueType>([
  ['string', { kind: 'string' }],
  ['number', { kind: 'number' }],
  ['integer', { kind: 'integer' }],
  ['boolean', { kind: 'boolean' }],
  ['date', { kind: 'date' }],
  ['bigint', { kind: 'bigint' }],
]);

/**
 * The type that documentation names: a class, the name of a JSON Schema type, a `Set` of the
 * allowed values, or a list of one of these. Undefined for any other, which says too little.
 */
export function documentedType(
  named: unknown,
  typeOfClass: (type: Class) => ValueType,
): ValueType | undefined {
  if (named instanceof Set) return { kind: 'enum', values: [...(named as Set<Literal>)] };
  if (Array.isArray(named)) {
    const items = documentedType(named[0], typeOfClass);
    return items && { kind: 'array', items };
  }
  // The constructor `Object` is no such word: the compiler emits it for any union or interface.
  if (named === 'object') return { kind: 'record', items: { kind: 'any' } };
  const name = typeof named === 'string' ? named : builtInName(named);
  if (name !== undefined) return TYPES.get(name.toLowerCase());
  return typeof named === 'function' ? typeOfClass(named) : undefined;
}
