/** Follows JSON text piece by piece, so that asking whether it has closed never rereads it. */
export class BraceDepth {
  private depth = 0;
  private inString = false;
  private escaped = false;
  /** Whether the last thing that counted was the outermost closing brace. */
  closed = false;

  read(piece: string): void {
    for (const character of piece) {
      if (this.escaped) this.escaped = false;
      else if (character === '"') this.inString = !this.inString;
      else if (this.inString) this.escaped = character === '\\';
      else if (character === '{' || character === '}') {
        this.depth += character === '{' ? 1 : -1;
        this.closed = this.depth === 0;
      }
    }
  }
}
