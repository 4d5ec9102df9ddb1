// What a failed request to a server means for its call. Only the server's own answer, or proof that
// the request was never sent, shows how a call ended.
import {
  InsufficientScopeError,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import { excerpt, isRecord, UNKNOWN_OUTCOME } from '../../extend';
import { Refusal, ToolError, UnknownOutcomeError } from '../../index';

export const LONGEST_MESSAGE = 4_000;

/** The server has forgotten the session in which a request was sent, and so did not look at it. */
export class LostSession extends Error {}

/** The server answered a call with a request for input that the client could not give. */
export class NeedsInput extends Error {
  constructor(
    readonly requests: unknown,
    options: ErrorOptions,
  ) {
    super('An MCP server asked for input, and the client has no handler that gave it.', options);
  }
}

/** `not_run`: it certainly had no effect, and may be repeated. `refused`: the server said no. */
type Fate = 'not_run' | 'refused' | 'unknown';

/** How a proxy on version 1 of the SDK says that it lost its own server, or gave up on it. */
const LOST_BY_PROXY: unknown[] = [-32000, -32001];
const NEVER_CONNECTED: unknown[] = [
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'UND_ERR_CONNECT_TIMEOUT',
];
/**
 * The SDK's mark on whatever fails while it gets a token, such as a refresh. It exports no test for
 * that. Should the mark go, such a write would count as unknown, and still never run twice.
 */
const FROM_SIGN_IN = Symbol.for('mcp.authSeamEscape');

const statusOf = (error: unknown) => (error instanceof SdkHttpError ? error.status : 0);
const codeOf = (error: unknown) => (error instanceof ProtocolError ? error.code : undefined);

/** The first row that matches counts. Its last column is what the model reads. */
const FAILURES: [matches: (error: Error) => boolean, Fate, text: (error: Error) => string][] = [
  [wasNeverSent, 'not_run', () => "The tool's server cannot be reached."],
  [(e) => e instanceof LostSession, 'not_run', () => "The tool's server keeps losing its session."],
  [lacksScope, 'not_run', () => "The sign-in at the tool's server does not cover it."],
  [lacksToken, 'not_run', () => "The tool's server needs a new sign-in."],
  [(e) => statusOf(e) === 429, 'not_run', (e) => `The tool's server is busy: ${saidIn(e)}`],
  [
    (e) => codeOf(e) === ProtocolErrorCode.UrlElicitationRequired,
    'not_run',
    (e) => `The user must first open a page of the tool's server: ${saidIn(e)}`,
  ],
  [
    (e) => e instanceof NeedsInput,
    'refused',
    (e) => `The tool needs input that cannot be given here, so it did not finish: ${saidIn(e)}`,
  ],
  [
    (e) => LOST_BY_PROXY.includes(codeOf(e)),
    'unknown',
    (e) => `The tool's server may have lost the call: ${saidIn(e)}`,
  ],
  [(e) => e instanceof ProtocolError, 'refused', saidIn],
  [
    // A proxy answers 408 for a request that it may have passed on.
    (e) => statusOf(e) >= 400 && statusOf(e) < 500 && statusOf(e) !== 408,
    'refused',
    (e) => `The tool's server did not accept the call: ${saidIn(e)}`,
  ],
  [() => true, 'unknown', () => "No usable answer came from the tool's server."],
];

function rowFor(cause: unknown): [Fate, string] {
  const error = Object(cause) as Error;
  const [, fate, text] = FAILURES.find(([matches]) => matches(error))!;
  return [fate, text(error)];
}

/** What a call throws whose request failed. What the model does not read goes to `onError` as the cause. */
export function callFailure(cause: unknown): Error {
  const [fate, text] = rowFor(cause);
  if (fate === 'not_run') return notRun(text, cause);
  return fate === 'refused' ? new ToolError(text) : new UnknownOutcomeError(text, { cause });
}

/** What a call throws whose result has `isError`. A toolbind server also says its `outcome`. */
export function toolFailure(text: string, outcome: unknown): Error {
  // The dispatcher adds that sentence again.
  if (outcome === 'unknown')
    return new UnknownOutcomeError(text.replace(UNKNOWN_OUTCOME, '').trim());
  return outcome === 'retryable' ? new Refusal('tool_error', text, NOT_RUN) : new ToolError(text);
}

/** What a call throws that was not sent, since something before it failed. */
export function unsentFailure(cause: unknown): Error {
  const [fate, text] = rowFor(cause);
  return notRun(fate === 'not_run' ? text : "The tool's server cannot be reached.", cause);
}

/** The options of a refusal that leaves its call open, even after `enter()`. */
export const NOT_RUN = { retryable: true, ran: false } as const;

function notRun(why: string, cause: unknown): Refusal {
  return new Refusal('internal_error', `The call did not run. ${why}`, { ...NOT_RUN, cause });
}

/** The failure of a call's later round. The server may have acted before it asked for input. */
export function afterInput(cause: unknown): unknown {
  if (rowFor(cause)[0] !== 'not_run') return cause;
  return new Error('An MCP server asked for input, and then turned the answer away.', { cause });
}

/** The server's own words and data. */
function saidIn(error: Error): string {
  const { data, requests, message } = error as Error & { data?: unknown; requests?: unknown };
  let parts = [message, JSON.stringify(data)];
  if (error instanceof NeedsInput) parts = [JSON.stringify(requests)];
  if (error instanceof SdkHttpError) parts = [`HTTP ${error.status}`, bodyOf(error)];
  return excerpt(parts.filter(Boolean).join(' '), LONGEST_MESSAGE);
}

export function bodyOf({ data }: SdkHttpError): string {
  return isRecord(data) && typeof data.text === 'string' ? data.text : '';
}

function wasNeverSent(error: Error): boolean {
  if (error instanceof SdkError && error.code === SdkErrorCode.NotConnected) return true;
  // `fetch` wraps the socket's error.
  return isRecord(error.cause) && NEVER_CONNECTED.includes(error.cause.code);
}

function lacksScope(error: Error): boolean {
  if (error instanceof InsufficientScopeError) return true;
  return error instanceof SdkHttpError && error.code === SdkErrorCode.ClientHttpForbidden;
}

function lacksToken(error: Error): boolean {
  return error instanceof UnauthorizedError || statusOf(error) === 401 || FROM_SIGN_IN in error;
}
