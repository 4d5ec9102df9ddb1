import type { Progress } from '../../index';
import type { Client, McpRequest } from './client';

/** Well within the minute after which the official client gives up on a silent request. */
const HEARTBEAT_MS = 15_000;
/** A heartbeat must raise the progress, and should leave room for the tool's own values. */
const HEARTBEAT_STEP = 1e-6;

/** The progress notifications of one call, for a client that asked. MCP allows only rising values. */
export class ProgressNotes {
  #last: Progress | undefined;

  constructor(private readonly request: McpRequest) {}

  get isWanted(): boolean {
    return this.request._meta?.progressToken !== undefined;
  }

  readonly forward = async (update: Progress): Promise<void> => {
    const { progress, total, message } = update;
    if (!Number.isFinite(progress) || progress <= (this.#last?.progress ?? -Infinity)) return;
    this.#last = update;
    const progressToken = this.request._meta!.progressToken!;
    await this.request.notify({
      method: 'notifications/progress',
      params: { progressToken, progress, message, ...(Number.isFinite(total) && { total }) },
    });
  };

  /** The client, with forms that keep the call's request from timing out while the user thinks. */
  duringForms(client: Client): Client {
    const { elicit } = client;
    if (!elicit || !this.isWanted) return client;
    return {
      ...client,
      elicit: (form, request) => {
        const timer = setInterval(() => this.#beat(), HEARTBEAT_MS);
        return elicit(form, request).finally(() => clearInterval(timer));
      },
    };
  }

  #beat(): void {
    const { progress = 0, total } = this.#last ?? {};
    const update = { progress: progress + HEARTBEAT_STEP, total, message: 'Waiting for the user.' };
    // A client that has left ends the form by itself.
    this.forward(update).catch(() => undefined);
  }
}
