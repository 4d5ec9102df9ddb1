import type { Path } from './reading';

/** Shorter text cannot hold enough levels of text for its re-reading to matter. */
const SHORTEST_TEXT_KEPT = 64;

/**
 * What the trials under one outermost union have worked out. Without it, each level of a
 * recursive union would multiply the work below it.
 */
export class Trials {
  private visits = 0;
  private outcomes: Map<object, Map<object, unknown>> | undefined;
  private texts: Map<string, { text: string; parsed?: { value: unknown } }> | undefined;

  /** What `choose` gives for a union and the value at `path`, worked out once. */
  outcome<T>(union: object, value: unknown, path: Path, choose: () => T): T {
    const visit = ++this.visits;
    const key = typeof value === 'string' ? this.textAt(path, value) : value;
    if (typeof key !== 'object' || key === null) return choose();
    const known = this.outcomes?.get(union)?.get(key);
    if (known) return known as T;
    const outcome = choose();
    // Most values are leaves, with no union inside. They cost less to read again than to keep.
    if (this.visits > visit) {
      this.outcomes ??= new Map();
      const ofUnion = this.outcomes.get(union) ?? new Map<object, unknown>();
      this.outcomes.set(union, ofUnion.set(key, outcome));
    }
    return outcome;
  }

  /** Gives every trial the same objects for the JSON text at `path`, so that they are recognised. */
  parsed(text: string, path: Path, parse: () => unknown): unknown {
    const kept = this.textAt(path, text);
    return kept ? (kept.parsed ??= { value: parse() }).value : parse();
  }

  /** By place, since equal texts in two places must not become one object. */
  private textAt(path: Path, text: string) {
    if (text.length < SHORTEST_TEXT_KEPT) return undefined;
    const place = JSON.stringify(path);
    this.texts ??= new Map();
    if (this.texts.get(place)?.text !== text) this.texts.set(place, { text });
    return this.texts.get(place);
  }
}
