import type { ArgumentWatchers } from '../calls/argument-watchers';
import type { InvokeText } from './invoke-text';
import type { Mark } from './lexer';
import { likelyName } from './read-call';

/** Passes on the text inside one `<invoke>` as it is written, once the tool's name is known. */
export class InvokeReport {
  private name: string | undefined;

  constructor(
    private readonly invoke: InvokeText,
    private readonly position: number,
    private readonly watchers: ArgumentWatchers,
  ) {
    if (invoke.name) this.name = likelyName(invoke);
  }

  /** Takes what has just been added to the invoke. */
  add(piece: string | Mark): void {
    const { invoke, position, watchers } = this;
    if (this.name !== undefined) {
      watchers.tell(
        position,
        { name: this.name },
        typeof piece === 'string' ? piece : piece.source,
      );
    } else if (typeof piece !== 'string' && piece.kind === 'close' && piece.name === 'tool_name') {
      this.name = likelyName(invoke);
      watchers.tell(position, { name: this.name }, invoke.body.toString());
    }
  }
}
