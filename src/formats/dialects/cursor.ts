import { quote } from '../../core/excerpt';
import { readLiteral } from '../../core/literal';
import { UnreadableCall } from '../xml/unreadable-call';

const SPACE = /\s*/y;

/** A place in a reply's text. What does not find what it must throws an `UnreadableCall`. */
export class Cursor {
  constructor(
    private readonly text: string,
    public at: number,
  ) {}

  get isAtEnd(): boolean {
    return this.skipSpace() === this.text.length;
  }

  /** Passes white space and then a sticky pattern, if that is next. */
  take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.skipSpace();
    const match = pattern.exec(this.text) ?? undefined;
    if (match) this.at = pattern.lastIndex;
    return match;
  }

  expect(pattern: RegExp): RegExpExecArray {
    return this.take(pattern) ?? this.fail();
  }

  /** The JSON or Python literal that is next, as JSON. */
  literal(): string {
    const literal = readLiteral(this.text, this.skipSpace());
    this.at = literal.json === undefined ? literal.failedAt : literal.end;
    return literal.json ?? this.fail();
  }

  /** The text as it stands up to `closer`, which is passed too. */
  until(closer: string): string {
    const [start, end] = [this.at, this.text.indexOf(closer, this.at)];
    if (end < 0) throw new UnreadableCall(`The reply ended before ${closer}.`, 'truncated_call');
    this.at = end + closer.length;
    return this.text.slice(start, end);
  }

  fail(): never {
    if (this.isAtEnd) {
      throw new UnreadableCall('The reply ended before the call was complete.', 'truncated_call');
    }
    throw new UnreadableCall(
      `Unexpected ${quote(this.text.slice(this.at, this.at + 40))} in a call.`,
    );
  }

  private skipSpace(): number {
    SPACE.lastIndex = this.at;
    SPACE.test(this.text);
    return SPACE.lastIndex;
  }
}
