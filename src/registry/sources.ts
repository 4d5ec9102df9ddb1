import { shared } from '../../decorators/records';
import type { ToolInfo } from '../core/tool-info';
import { wrongArgument } from '../runtime/messages';
import { isThenable } from '../runtime/promises';
import { buildAll } from './mistakes';
import { clash, type Entry, type ToolSource } from './tool';

function byName(entries: readonly Entry[]): Map<string, Entry> {
  const named = new Map<string, Entry>();
  for (const entry of entries) named.set(entry.name, clash(named.get(entry.name) ?? entry, entry));
  return named;
}

export function fixedSource(entries: readonly Entry[]): ToolSource {
  const named = byName(entries);
  return { find: (name) => named.get(name), entries: () => [...named.values()] };
}

export function joinedSource(sources: readonly ToolSource[]): ToolSource {
  if (sources.length === 1) return sources[0]!;
  return {
    find: (name) => byName(sources.flatMap((source) => source.find(name) ?? [])).get(name),
    entries: () => [...byName(sources.flatMap((source) => source.entries())).values()],
  };
}

export function filteredSource(source: ToolSource, keeps: (info: ToolInfo) => boolean): ToolSource {
  const kept = (entry: Entry | undefined) => entry !== undefined && keeps(entry.tool().info);
  return {
    find: (name) => [source.find(name)].find(kept),
    entries: () => buildAll(source.entries(), (entry) => (kept(entry) ? [entry] : [])).flat(),
  };
}

/** What `register` and `unregister` did to one name. */
export interface Change {
  entry: Entry | undefined;
  /**
   * The origin of the tool that had the name before the change. The change holds while that origin
   * does, as after a reload of its class. A tool of any other origin clashes with it.
   */
  replaces: string | undefined;
}

export function changedSource(
  source: ToolSource,
  changes: ReadonlyMap<string, Change>,
): ToolSource {
  const find = (name: string) => {
    const below = source.find(name);
    const change = changes.get(name);
    if (!change) return below;
    if (!below || below.origin === change.replaces) return change.entry;
    return clash(change.entry ?? below, below);
  };
  return {
    find,
    entries: () => [
      ...source.entries().filter((entry) => !changes.has(entry.name)),
      ...[...changes.keys()].flatMap((name) => find(name) ?? []),
    ],
  };
}

/** Keeps the tools whose name matches, or for which the predicate holds. */
export type ToolFilter = RegExp | ((info: ToolInfo) => boolean);

/** A filter often decides who may run what, so one that would keep tools by accident throws. */
export function predicateOf(filter: ToolFilter): (info: ToolInfo) => boolean {
  if (typeof filter === 'function') {
    return (info) => {
      const keeps: unknown = filter(info);
      if (isThenable(keeps)) throw new TypeError('A tool filter cannot be async.');
      return Boolean(keeps);
    };
  }
  if (!(Symbol.search in Object(filter))) {
    throw wrongArgument('A tool filter is a regular expression or a predicate', filter);
  }
  // Unlike `test`, `search` keeps no state in a pattern with the g flag.
  return ({ name }) => name.search(filter) >= 0;
}

// One signal serves all registries. So a view holds no subscription to the registry below it, and
// can be made for each request and forgotten.
const listeners = shared('registry-listeners.1', () => new Set<() => void>());

/** Calls `listener` whenever some registry's tools may have changed. Gives the way to stop. */
export function onAnyChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function announceChange(): void {
  for (const listener of listeners) listener();
}
