import { union } from '../../core/intersect';
import { isRecord, type JsonSchema, listOf } from '../../core/json-schema';

/** What any item of an array or tuple may be. */
export function anyItem(schema: JsonSchema): JsonSchema {
  const prefix = listOf(schema.prefixItems);
  const rest = isRecord(schema.items) ? schema.items : {};
  // Where nothing is said about further items, a strict model is simply not offered any.
  const open = Object.keys(rest).length > 0 && Number(schema.maxItems ?? Infinity) > prefix.length;
  return union(open ? [...prefix, rest] : prefix);
}
