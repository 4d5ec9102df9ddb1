import type { Class } from '../../decorators/options';
import { type MethodRecord, records } from '../../decorators/records';
import { adoptStandardRecords } from '../../decorators/standard';
import { lineageOf } from '../core/lineage';
import { methodEntry } from './method-entry';
import type { Entry, Tool } from './tool';
import { OMIT_UNVALIDATED, type UnvalidatedPolicy } from './types/unvalidated';

const caches = new WeakMap<UnvalidatedPolicy, WeakMap<Class, Entry[]>>();

/** The decorated methods that a class declares or inherits. The nearest declaration counts. */
export function classRecords(type: Class): MethodRecord[] {
  lineageOf(type).forEach(adoptStandardRecords);
  return [type.prototype, type].flatMap((holder) => {
    const declared = lineageOf(holder ?? {}).flatMap((link) => [
      ...(records.methods.get(link) ?? []),
    ]);
    return [...new Map<string, MethodRecord>(declared).values()];
  });
}

/** The tools of a class. */
export function classEntries(type: Class, unvalidated = OMIT_UNVALIDATED): Entry[] {
  const cache = caches.get(unvalidated) ?? new WeakMap<Class, Entry[]>();
  caches.set(unvalidated, cache);
  const entries =
    cache.get(type) ?? classRecords(type).map((record) => methodEntry(record, type, unvalidated));
  cache.set(type, entries);
  return entries;
}

/** The tools of an instance's class, run on that instance. */
export function instanceEntries(instance: object): Entry[] {
  return classEntries(instance.constructor ?? Object).map((entry) =>
    mapEntry(entry, (tool) => (tool.service ? { ...tool, service: undefined, instance } : tool)),
  );
}

/** An entry whose tool is `change` of another's. */
export function mapEntry(entry: Entry, change: (tool: Tool) => Tool): Entry {
  let original: Tool | undefined;
  let changed: Tool;
  const tool = () => {
    const current = entry.tool();
    if (current !== original) [changed, original] = [change(current), current];
    return changed;
  };
  return { ...entry, tool };
}
