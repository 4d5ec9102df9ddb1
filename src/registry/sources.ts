import type { ToolInfo } from '../core/tool-info';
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
