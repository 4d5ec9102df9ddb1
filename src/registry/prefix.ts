import { createHash } from 'node:crypto';
import { changedInfo } from '../core/tool-info';
import { wrongArgument } from '../runtime/messages';
import { mapEntry, type Tool, type ToolEntry, type ToolSet } from './tool';

const LONGEST_NAME = 64;
const HASH_LENGTH = 8;
/** What is left of a long name beside its hash. */
const STEM_LENGTH = LONGEST_NAME - HASH_LENGTH - 1;

const withValidCharacters = (text: string) =>
  text.replace(/[^\w-]/gu, '_').replace(/^(?![A-Za-z_])/, '_');

/** `name` in a form that every provider takes. */
export function validName(name: string): string {
  const valid = withValidCharacters(name);
  return valid.length > LONGEST_NAME ? hashedName(name) : valid;
}

/** A valid name that ends in a hash of `name`, and so differs from those of similar names. */
export function hashedName(name: string): string {
  const hash = createHash('sha256').update(name).digest('hex').slice(0, HASH_LENGTH);
  return `${withValidCharacters(name).slice(0, STEM_LENGTH)}_${hash}`;
}

/** What the names under this prefix start with. */
export function headOf(prefix: string): string {
  if (typeof prefix !== 'string' || prefix === '') {
    throw wrongArgument('A prefix is text that is not empty', prefix);
  }
  return `${withValidCharacters(prefix)}_`;
}

/** The tools of `source`, each named `prefix_name`. */
export function prefixedSet(source: ToolSet, prefix: string): ToolSet {
  const head = headOf(prefix);
  const renamed = new WeakMap<ToolEntry, ToolEntry>();
  /** The names that had to be shortened, and so cannot be read backwards. */
  const originals = new Map<string, string>();

  function rename(entry: ToolEntry): ToolEntry {
    if (!renamed.has(entry)) {
      const name = validName(head + entry.name);
      if (name !== head + entry.name) originals.set(name, entry.name);
      const origin = `${entry.origin} under the prefix "${prefix}"`;
      const withName = (tool: Tool) => ({ ...tool, info: changedInfo(tool.info, { name }) });
      renamed.set(entry, { ...mapEntry(entry, withName), name, origin });
    }
    return renamed.get(entry)!;
  }
  const list: ToolSet['list'] = (options) => source.list(options).map(rename);

  function find(name: string): ToolEntry | undefined {
    if (!name.startsWith(head.slice(0, STEM_LENGTH))) return undefined;
    const original = source.find(originals.get(name) ?? name.slice(head.length));
    if (original && rename(original).name === name) return rename(original);
    const mayBeShortened = name.length === LONGEST_NAME;
    return mayBeShortened ? list().find((entry) => entry.name === name) : undefined;
  }
  return { find, list };
}
