const PIECES_PER_BLOCK = 32;

/** Collects text. With `+=` alone, each small piece would cost many times its size in memory. */
export class TextBuffer {
  private blocks = '';
  private pieces: string[] = [];
  /** The same text as `pieces`, so that asking for the whole after each piece costs nothing. */
  private tail = '';

  get length(): number {
    return this.blocks.length + this.tail.length;
  }

  add(piece: string): this {
    this.tail += piece;
    if (this.pieces.push(piece) < PIECES_PER_BLOCK) return this;
    this.blocks += this.pieces.join('');
    this.pieces = [];
    this.tail = '';
    return this;
  }

  toString(): string {
    return this.blocks + this.tail;
  }
}
