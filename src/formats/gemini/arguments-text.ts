/** A property's name, or an index in a list. */
export type Step = string | number;

const opener = (step: Step) => (typeof step === 'number' ? '[' : '{');
const closer = (step: Step) => (typeof step === 'number' ? ']' : '}');
const label = (step: Step) => (typeof step === 'number' ? '' : `${JSON.stringify(step)}:`);

/**
 * Writes values that come one by one, each with its path, as JSON text. Text can only grow at its
 * end, so it breaks off for good at a value that belongs further up.
 */
export class ArgumentsText {
  /** Where the last value went. */
  private path: readonly Step[] = [];
  private isInString = false;
  private isBrokenOff = false;

  constructor(private readonly write: (text: string) => void) {}

  /** Adds a value. The first `depth` steps of its path lead through containers that exist already. */
  add(path: readonly Step[], depth: number, value: unknown, goesOn: boolean): void {
    const isAtEnd = path.slice(0, depth).every((step, index) => step === this.path[index]);
    this.isBrokenOff ||= this.isInString || !isAtEnd;
    if (this.isBrokenOff) return;
    const lead = this.path.length === 0 ? '{' : `${this.closeFrom(depth + 1)},`;
    const keys = path.slice(depth).map((step, index) => (index ? opener(step) : '') + label(step));
    const json = JSON.stringify(value);
    this.write(lead + keys.join('') + (goesOn ? json.slice(0, -1) : json));
    this.path = path;
    this.isInString = goesOn;
  }

  /** Adds to the string that the last value began. */
  extend(text: string, goesOn: boolean): void {
    if (this.isBrokenOff) return;
    this.write(JSON.stringify(text).slice(1, goesOn ? -1 : undefined));
    this.isInString = goesOn;
  }

  end(): void {
    if (!this.isBrokenOff && !this.isInString) this.write(this.closeFrom(0));
  }

  private closeFrom(depth: number): string {
    return this.path.slice(depth).map(closer).reverse().join('');
  }
}
