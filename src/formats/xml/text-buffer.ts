const PIECES_PER_BLOCK = 1024;

/** Collects text. With `+=`, each small piece would cost many times its size in memory. */
export class TextBuffer {
  length = 0;
  private blocks = '';
  private pieces: string[] = [];

  add(piece: string): void {
    this.length += piece.length;
    if (this.pieces.push(piece) < PIECES_PER_BLOCK) return;
    this.blocks += this.pieces.join('');
    this.pieces = [];
  }

  toString(): string {
    return this.blocks + this.pieces.join('');
  }
}
