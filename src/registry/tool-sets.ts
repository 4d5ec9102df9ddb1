import { shared } from '../../decorators/records';
import type { ToolInfo } from '../core/tool-info';
import { wrongArgument } from '../runtime/messages';
import { isThenable } from '../runtime/promises';
import { buildAll } from './mistakes';
import { clash, type ToolEntry, type ToolSet } from './tool';

function byName(entries: readonly ToolEntry[]): Map<string, ToolEntry> {
  const named = new Map<string, ToolEntry>();
  for (const entry of entries) named.set(entry.name, clash(named.get(entry.name) ?? entry, entry));
  return named;
}

/** A set of just these tools. */
export function fixedSet(entries: readonly ToolEntry[]): ToolSet {
  const named = byName(entries);
  return { find: (name) => named.get(name), list: () => [...named.values()] };
}

/** The tools of all these sets. */
export function joinedSet(sources: readonly ToolSet[]): ToolSet {
  if (sources.length === 1) return sources[0]!;
  return {
    find: (name) => byName(sources.flatMap((source) => source.find(name) ?? [])).get(name),
    list: (options) => [...byName(sources.flatMap((source) => source.list(options))).values()],
  };
}

export function filteredSet(source: ToolSet, keeps: (info: ToolInfo) => boolean): ToolSet {
  const kept = (entry: ToolEntry | undefined) => entry !== undefined && keeps(entry.tool().info);
  return {
    find: (name) => [source.find(name)].find(kept),
    list: (options) =>
      buildAll(source.list(options), (entry) => (kept(entry) ? [entry] : [])).flat(),
  };
}

/** What `register` and `unregister` did to one name. */
export interface Change {
  entry: ToolEntry | undefined;
  /**
   * The origin of the tool that had the name before the change. The change holds while that origin
   * does, as after a reload of its class. A tool of any other origin clashes with it.
   */
  replaces: string | undefined;
}

/** `source` as `register` and `unregister` have changed it. */
export function changedSet(source: ToolSet, changes: ReadonlyMap<string, Change>): ToolSet {
  const find = (name: string) => {
    const below = source.find(name);
    const change = changes.get(name);
    if (!change) return below;
    if (!below || below.origin === change.replaces) return change.entry;
    return clash(change.entry ?? below, below);
  };
  return {
    find,
    list: (options) => [
      ...source.list(options).filter((entry) => !changes.has(entry.name)),
      ...[...changes.keys()].flatMap((name) => find(name) ?? []),
    ],
  };
}

/** Keeps the tools whose name matches, or for which the predicate holds. */
export type ToolFilter = RegExp | ((info: ToolInfo) => boolean);

/** A filter as a predicate. An async one throws: its promise is truthy, and would keep every tool. */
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

/** A set whose tools have changed calls this, so that an MCP server tells its clients. */
export function announceChange(): void {
  for (const listener of listeners) listener();
}
