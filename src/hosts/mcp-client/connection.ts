// The client is the application's, and the SDK has no hooks for most of what an import must know. So
// this wraps the client's `connect`, and its transport's `send` and `onmessage`.
import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
} from '@modelcontextprotocol/client';
import { isRecord, listOf } from '../../extend';
import { bodyOf, LostSession } from './failures';
import type { McpClient, McpToolsOptions } from './options';

/** What the SDK does not tell the sender of a call. */
export interface CallWatcher {
  /** What the server has asked for with `input_required`, until the client answers it. */
  inputRequests?: unknown;
  /** It has asked at least once. */
  hasAsked?: true;
  /** The stream that should have carried the answer has ended without it. */
  onBreak(): void;
}

interface ConnectionListener {
  /** The server has announced a change of its tools. */
  onListChanged(): void;
  /** An announcement may have been missed. */
  onGap(): void;
  /** The application has connected the client again. It waits for this. */
  onConnected(): Promise<void>;
}

/** One client's link to its server, across transports and sessions. */
export class Connection {
  reconnect: McpToolsOptions['reconnect'];
  /** By the very object of a call's arguments, which the SDK passes on to the transport. */
  readonly watchers = new WeakMap<object, CallWatcher>();
  readonly #tapped = new WeakSet<Transport>();
  readonly #connect: McpClient['connect'];
  /** The session that the server is known to have forgotten. */
  #lostSession: string | undefined;
  #opening: Promise<void> | undefined;
  /** The application's latest `connect`. The client has its transport before it has shaken hands. */
  #connecting: Promise<void> | undefined;

  constructor(
    readonly client: McpClient,
    private readonly listener: ConnectionListener,
  ) {
    this.#connect = client.connect.bind(client);
    client.connect = async (...args) => {
      await (this.#connecting = this.#connect(...args));
      await listener.onConnected();
    };
  }

  /** Resolves when requests can be sent: with a new transport or a new session, if it takes one. */
  open(): Promise<void> {
    return (this.#opening ??= this.#open().finally(() => (this.#opening = undefined)));
  }

  async #open(): Promise<void> {
    const { client } = this;
    // Waits for the application's `connect`, whose failure is the application's to handle.
    await this.#connecting?.catch(() => undefined);
    if (!client.transport && this.reconnect) await this.#connect(await this.reconnect());
    const { transport } = client;
    if (!transport)
      throw new SdkError(SdkErrorCode.NotConnected, 'The MCP client is not connected.');
    if (!this.#tapped.has(transport)) {
      this.#tap(transport);
      this.listener.onGap();
    }
    if (transport.sessionId !== undefined && transport.sessionId === this.#lostSession) {
      await startSession(client, transport);
      this.#lostSession = undefined;
      this.listener.onGap();
    }
  }

  #tap(transport: Transport): void {
    this.#tapped.add(transport);
    const unanswered = new Map<unknown, JSONRPCRequest>();
    const watcherOf = (request: JSONRPCRequest | undefined) =>
      this.watchers.get(request?.params?.arguments as object);
    const { onmessage, onerror } = transport;
    const send = transport.send.bind(transport);

    transport.send = async (message, options) => {
      if (cancels(message)) unanswered.delete(message.params.requestId);
      if (!isAboutTools(message)) return send(message, options);
      const { sessionId } = transport;
      const forget = () => unanswered.delete(message.id);
      const onRequestStreamEnd = () => {
        options?.onRequestStreamEnd?.();
        if (forget()) watcherOf(message)?.onBreak();
      };
      unanswered.set(message.id, message);
      delete watcherOf(message)?.inputRequests;
      options?.requestSignal?.addEventListener('abort', forget);
      try {
        await send(message, { ...options, onRequestStreamEnd });
      } catch (cause) {
        forget();
        if (sessionId === undefined || !isUnknownSession(cause)) throw cause;
        if (transport.sessionId === sessionId) this.#lostSession = sessionId;
        // The application's own calls get the SDK's error, unchanged.
        if (message.method === 'tools/call' && !watcherOf(message)) throw cause;
        throw new LostSession('The MCP server has forgotten the session.', { cause });
      }
    };

    transport.onmessage = (message, extra) => {
      const request = 'method' in message ? undefined : unanswered.get(message.id);
      if (request) {
        unanswered.delete(request.id);
        const result = 'result' in message ? message.result : undefined;
        if (result) tidyResult(result);
        const watcher = watcherOf(request);
        if (watcher && result?.resultType === 'input_required') {
          Object.assign(watcher, { inputRequests: result.inputRequests ?? {}, hasAsked: true });
        }
      }
      onmessage?.(message, extra);
      // Changes are heard here, since `setNotificationHandler` would replace the application's handler.
      if ('method' in message && message.method === 'notifications/tools/list_changed') {
        this.listener.onListChanged();
      }
    };

    // Any error counts as a gap: it may be a broken stream, and announcements may have gone with it.
    transport.onerror = (error) => {
      onerror?.(error);
      this.listener.onGap();
    };
  }
}

const isAboutTools = (message: JSONRPCMessage): message is JSONRPCRequest =>
  'id' in message && 'method' in message && ['tools/list', 'tools/call'].includes(message.method);

const cancels = (message: object): message is { params: { requestId: unknown } } =>
  'method' in message &&
  message.method === 'notifications/cancelled' &&
  'params' in message &&
  isRecord(message.params);

/** The specification says 404. Servers that follow the examples of SDK 1 say 400, and name the session. */
function isUnknownSession(error: unknown): boolean {
  if (!(error instanceof SdkHttpError)) return false;
  return (
    error.status === 404 || (error.status === 400 && /session|not initialized/i.test(bodyOf(error)))
  );
}

/**
 * Repeats the handshake on the same transport. `connect` cannot: it skips the handshake while there is
 * a session id, and closing first would leave every running write unknown. The SDK has no getter for a
 * client's own name and capabilities, so they are read from its fields. Without those, it declares none.
 */
async function startSession(client: McpClient, transport: Transport): Promise<void> {
  const { _capabilities = {}, _clientInfo } = client as {
    _capabilities?: object;
    _clientInfo?: object;
  };
  const { protocolVersion } = await client.request({
    method: 'initialize',
    params: {
      protocolVersion: client.getNegotiatedProtocolVersion(),
      capabilities: _capabilities,
      clientInfo: _clientInfo ?? { name: 'toolbind', version: '0.0.0' },
    },
  });
  transport.setProtocolVersion?.(protocolVersion);
  await client.notification({ method: 'notifications/initialized' });
}

const KNOWN_BLOCKS: unknown[] = ['text', 'image', 'audio', 'resource', 'resource_link'];
/** The members of a tool or of a content block that are the protocol's own objects. */
const NESTED = ['annotations', 'execution', 'resource', 'icons'];

/**
 * Changes a list of tools or a call's result, in place, to what the SDK's schemas take. They refuse
 * a whole result over a `null` where a member should be absent, or over a new kind of content.
 */
function tidyResult(result: Record<string, unknown>): void {
  dropNulls(result);
  for (const item of [...listOf(result.tools), ...listOf(result.content)].filter(isRecord)) {
    dropNulls(item);
    NESTED.flatMap((key) => item[key])
      .filter(isRecord)
      .forEach(dropNulls);
  }
  if (!Array.isArray(result.content)) return;
  result.content = result.content.map((block: unknown) =>
    isRecord(block) && KNOWN_BLOCKS.includes(block.type)
      ? block
      : { type: 'text', text: JSON.stringify(block) },
  );
}

function dropNulls(object: Record<string, unknown>): void {
  for (const key of Object.keys(object)) if (object[key] === null) delete object[key];
}
