import type { CallStream, ToolCall } from '../../core/tool-call';

type Listener = Parameters<NonNullable<CallStream['watchArguments']>>[0];

/** Those who follow a stream's arguments while the model writes them. */
export class ArgumentWatchers {
  private readonly listeners: Listener[] = [];

  /** A reader that must work to make a piece asks this first. */
  get areListening(): boolean {
    return this.listeners.length > 0;
  }

  /** `position` and the call's id must be final: the id of the call's result is made from them. */
  tell(position: number, { id, name }: ToolCall, delta: string): void {
    if (delta === '') return;
    for (const listener of this.listeners) listener({ position, ...(id && { id }), name, delta });
  }

  /** Gives `calls` the method through which a listener joins. */
  attachTo(calls: AsyncIterable<ToolCall>): CallStream {
    const watchArguments = (listener: Listener) => void this.listeners.push(listener);
    return Object.assign(calls, { watchArguments });
  }
}
