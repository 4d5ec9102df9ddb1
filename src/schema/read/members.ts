/** Letter case that carries meaning, as in `mW` or `MBps`. A capital that starts a word does not. */
const MIXED_CASE = /\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}/u;

const folded = (text: string) => text.trim().toLowerCase();

/** The members of an enum, which a model may write with other spacing or letter case. */
export class Members {
  private readonly exact: ReadonlySet<unknown>;
  /** Made when the first value misses. */
  private byFolded: Map<string, string[]> | undefined;

  constructor(values: readonly unknown[]) {
    this.exact = new Set(values);
  }

  has(value: unknown): boolean {
    return this.exact.has(value);
  }

  /** The member that a value is, or the only one that it spells with spaces or in another case. */
  find(value: unknown): unknown {
    if (this.exact.has(value)) return value;
    if (typeof value !== 'string') return undefined;
    const similar = (this.byFolded ??= this.index()).get(folded(value)) ?? [];
    const inSameCase = similar.filter((member) => member.trim() === value.trim());
    if (inSameCase.length === 1) return inSameCase[0];
    const isClear = similar.length === 1 && !MIXED_CASE.test(`${value} ${similar[0]}`);
    return isClear ? similar[0] : undefined;
  }

  private index(): Map<string, string[]> {
    const index = new Map<string, string[]>();
    for (const member of this.exact) {
      if (typeof member !== 'string') continue;
      index.set(folded(member), [...(index.get(folded(member)) ?? []), member]);
    }
    return index;
  }
}
