import type { Dispatcher } from '../../dispatch/dispatcher';
import type { DispatchOptions } from '../../dispatch/options';
import type { ToolFilter } from '../../registry/tool-filter';

/** What a server takes on any transport. */
export interface ServerOptions {
  /** What the server calls itself. Default: `toolbind`. */
  name?: string;
  /** Your server's version. Default: `0.0.0`. */
  version?: string;
  /** Tells the client's model how to use the tools together. */
  instructions?: string;
  /** Turns on the MCP SDK's own spans, which continue the client's trace. Default: false. */
  openTelemetry?: boolean;
  /**
   * Lets a client approve its own calls, by asking its user. The server cannot tell whether a person
   * answered, so whoever may call a tool may then approve it. Default: false.
   */
  clientApproves?: boolean;
}

/** On whose behalf calls run. */
export interface Caller<State = unknown> extends Pick<DispatchOptions<State>, 'state' | 'resolve'> {
  /** Calls with the same id keep one order, so their writes never overlap. Often the user's id. */
  conversationId: string;
  /** The tools that this caller may see and run. Default: all of the dispatcher's. */
  tools?: ToolFilter;
  /** A view of the server's dispatcher to use for this caller, such as Nest's `forRequest()`. */
  dispatcher?: Dispatcher<State>;
  /** Whether this caller may approve its own calls. Default: the server's `clientApproves`. */
  clientApproves?: boolean;
}
