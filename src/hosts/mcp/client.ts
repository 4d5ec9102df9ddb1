import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type ElicitRequestFormParams,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server';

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

/** Elicitation that names no mode means forms. */
export function hasForms(capabilities: ClientCapabilities | undefined): boolean {
  const modes = capabilities?.elicitation;
  return modes !== undefined && (modes.form !== undefined || modes.url === undefined);
}
