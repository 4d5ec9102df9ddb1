import type { ServerResponse } from 'node:http';
import type { ToolEvent } from 'toolbind';

export type FeedEvent =
  | ToolEvent
  | { type: 'user'; text: string }
  | { type: 'model'; delta: string }
  | { type: 'status'; status: 'ready' | 'working' | 'paused' };

/** All that has happened in a conversation. A page that opens late, or again, gets all of it. */
export class Feed {
  private readonly sent: string[] = [];
  private readonly pages = new Set<ServerResponse>();

  readonly send = (event: FeedEvent): void => {
    const text = `data: ${JSON.stringify(event)}\n\n`;
    this.sent.push(text);
    for (const page of this.pages) page.write(text);
  };

  /** Answers with server-sent events: those so far, and then each new one. */
  streamTo(page: ServerResponse): void {
    page.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    page.write(this.sent.join(''));
    this.pages.add(page);
    page.on('close', () => this.pages.delete(page));
  }
}
