import { isRecord } from '../../core/json-schema';

/** Text that is the same for equal JSON values, whatever the order of their keys. */
export function canonicalJson(root: unknown): string {
  return JSON.stringify(root, (_key, value: unknown) => {
    if (typeof value === 'bigint') return { $bigint: String(value) };
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
