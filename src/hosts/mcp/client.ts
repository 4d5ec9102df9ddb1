// What the server says to a client while its call runs: forms and progress.
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type ElicitRequestFormParams,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Progress } from '../../index';

export type McpRequest = ServerContext['mcpReq'];

/** How long a 2025 client's request is kept open while its user thinks. */
export const FORM_TIMEOUT_MS = 10 * 60_000;

/** What differs between revisions and transports in dealing with the client of a call. */
export interface Client {
  showsForms(request: McpRequest): boolean;
  /**
   * Shows a form while the call's request stays open, and gives the client's response. A client of
   * 2026-07-28 has no such thing: it is answered with the form, and calls again.
   */
  elicit?: (form: ElicitRequestFormParams, request: McpRequest) => Promise<unknown>;
  /** Told of each call as it arrives. What it returns is called when that call has its result. */
  watch?(request: McpRequest): Promise<() => void>;
}

/** A client of 2026-07-28, which states its capabilities in each request. */
export function modernClient(): Client {
  return {
    showsForms({ envelope }) {
      const stated = envelope as Record<string, ClientCapabilities | undefined> | undefined;
      return hasForms(stated?.[CLIENT_CAPABILITIES_META_KEY]);
    },
  };
}

/** A client of a 2025 revision that keeps one connection to one server, as on stdio. */
export function connectedClient({ server }: McpServer): Client {
  return {
    showsForms: () => hasForms(server.getClientCapabilities()),
    elicit: (params, { send, signal }) =>
      send({ method: 'elicitation/create', params }, { signal, timeout: FORM_TIMEOUT_MS }),
  };
}

/** Whether a client shows forms. One that declares elicitation and names no mode does. */
export function hasForms(capabilities: ClientCapabilities | undefined): boolean {
  const modes = capabilities?.elicitation;
  return modes !== undefined && (modes.form !== undefined || modes.url === undefined);
}

/** How often a waiting client is sent progress. The official one gives up after a silent minute. */
const HEARTBEAT_MS = 15_000;
/** What a heartbeat adds: it must raise the progress, and leave room for the tool's own values. */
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
    // A failure to send is ignored: if the client has left, its form ends anyway.
    this.forward(update).catch(() => undefined);
  }
}
