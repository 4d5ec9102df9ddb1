import { randomUUID } from 'node:crypto';
import {
  inputRequired,
  type InputRequiredResult,
  inputResponse,
  ProtocolError,
  ProtocolErrorCode,
} from '@modelcontextprotocol/server';
import { JournalError, Refusal, ToolDefinitionError } from '../../core/errors';
import type { Decision, PausedCall } from '../../core/pause';
import { resultId, type ToolCall } from '../../core/tool-call';
import { ExecutionMode } from '../../core/tool-info';
import type { ToolResult } from '../../core/tool-result';
import type { Dispatcher, DispatchOptions } from '../../index';
import type { Tool } from '../../registry/tool';
import type { Client, McpRequest } from './client';
import { decisionOf, decodeState, encodeState, type Form, formOf, formSchema } from './forms';
import { redeliveryTo, untilStarted } from './repeats';

/** A call is denied after this many forms, since no person would keep answering wrongly. */
const MAX_FORMS = 8;

const DENIED = {
  noForms: { deny: 'It needs approval, and this MCP client cannot ask its user (no elicitation).' },
  notTrusted: { deny: 'It needs approval, which this server does not take from this client.' },
  notAForm: { deny: 'It has a question for the user that does not fit in an MCP form.' },
  noResponse: { deny: 'The client gave no usable response from the user.' },
} satisfies Record<string, Decision>;

const unasked = (question: string) => ({
  deny: `It needs an answer, and nobody can be asked here: ${question}`,
});

const NO_CLIENT_TOOLS = new Refusal(
  'denied',
  'The call did not run. It runs in the client, which cannot be reached from here.',
);

/** One `tools/call` request, with what the server knows about it. */
interface IncomingCall {
  call: ToolCall;
  tool: Tool | undefined;
  view: Dispatcher;
  options: DispatchOptions;
  request: McpRequest;
  client: Client;
  clientApproves: boolean;
  /** A digest of the client's idempotency key, if it gave one. A token names the call's record. */
  clientsToken: string | undefined;
  /** Who may be given an answer that was not delivered. Nobody, if callers cannot be told apart. */
  recipient: string | undefined;
}

/**
 * Dispatches a call, and takes its pauses to the client's user. A paused call waits in the journal,
 * so it holds up no other call while a person thinks.
 */
export async function callTool(incoming: IncomingCall): Promise<ToolResult | InputRequiredResult> {
  const { call, tool, request, client } = incoming;
  const { elicit } = client;
  const label = tool?.info.title ?? tool?.info.name ?? call.name;
  const resumed = !elicit && request.requestState() !== undefined && (await resume(incoming));
  const token = resumed ? resumed.token : (incoming.clientsToken ?? randomUUID());
  let result = resumed ? resumed.result : await attempt(incoming, needsRecord(incoming) && token);

  const formsByStep = new Map<string | undefined, number>();
  for (let form; (form = formOf(result, label));) {
    if (!elicit) {
      const inputRequests = { [form.key]: inputRequired.elicit(form.params) };
      return inputRequired({ inputRequests, requestState: encodeState({ ...form, token }) });
    }
    const shown = formsByStep.get(form.step) ?? 0;
    formsByStep.set(form.step, shown + 1);
    const decision = shown < MAX_FORMS ? await askNow(form, elicit, request) : undefined;
    if (request.signal.aborted) return leftInForm(incoming, token, result);
    result = await attempt(
      incoming,
      token,
      decisionsFor(call, form, decision ?? DENIED.noResponse),
    );
  }
  return result;
}

/** Whether the call may be sent again, or have a form for this client. Only then does it get a key. */
function needsRecord(incoming: IncomingCall): boolean {
  const { tool, view, client, request, clientApproves } = incoming;
  if (!tool) return false;
  if (isWrite(tool) && (incoming.clientsToken ?? incoming.recipient) !== undefined) return true;
  // Any write may make a step that pauses, and `authorize` may hold any call for approval.
  const mayNeedYes = clientApproves && (Boolean(tool.approval) || view.hasHook('authorize'));
  return client.showsForms(request) && (isWrite(tool) || mayNeedYes || Boolean(tool.ask));
}

const isWrite = ({ info }: Tool) => info.executionMode === ExecutionMode.Sequential;

/** Goes on with the call that the client's `requestState` names. */
async function resume(incoming: IncomingCall): Promise<{ token: string; result: ToolResult }> {
  const { call, request, clientApproves } = incoming;
  const state = decodeState(request.requestState());
  if (!state || (state.kind === 'approval' && !clientApproves)) throw invalidState();
  const decision = decisionOf(state.kind, inputResponse(request.inputResponses, state.key));
  try {
    const result = await attempt(incoming, state.token, decisionsFor(call, state, decision));
    return { token: state.token, result };
  } catch {
    // `dispatch` throws, having run nothing, unless this caller paused this very call under the key.
    throw invalidState();
  }
}

async function attempt(
  incoming: IncomingCall,
  token: string | false,
  decisions?: DispatchOptions['decisions'],
): Promise<ToolResult> {
  const { call, tool, view, request, clientApproves } = incoming;
  const approve = (paused: PausedCall) => denyUnaskable(paused, incoming);
  const dispatcher = token || clientApproves ? view.with({ approve }) : view;
  const options = token ? { ...underToken(incoming, token), decisions } : incoming.options;
  const dispatch = (more: DispatchOptions) => dispatcher.dispatch([call], { ...options, ...more });
  try {
    const [result] = await (tool && isWrite(tool)
      ? untilStarted(request, dispatch)
      : dispatch({ signal: request.signal }));
    return result!;
  } catch (error) {
    const code = error instanceof JournalError ? error.code : undefined;
    if (code === 'key_reused' || code === 'not_owner') throw keyTaken();
    if (code === 'not_found') throw invalidState();
    // Any other exception is masked, since the SDK would send its message to the client.
    view.reportError(error, { name: call.name });
    throw new ProtocolError(ProtocolErrorCode.InternalError, 'The call could not be started.');
  }
}

/** The options that record a call under `token`. Repeats are inferred only for a client with no key. */
function underToken(incoming: IncomingCall, token: string): DispatchOptions {
  const { options, clientsToken, recipient, request } = incoming;
  const isInferred = clientsToken === undefined && recipient !== undefined;
  const redelivery = isInferred ? redeliveryTo(recipient, request) : undefined;
  return { ...options, idempotencyKey: `mcp:${token}`, redelivery };
}

/** Closes the pause of a client that left at a form, unless its retry would go on from that pause. */
async function leftInForm(incoming: IncomingCall, token: string, pending: ToolResult) {
  const { call, view, options, clientsToken, recipient } = incoming;
  const isFoundAgain = clientsToken !== undefined || (recipient !== undefined && pending.ran);
  if (!isFoundAgain) await view.settle([call], { ...options, idempotencyKey: `mcp:${token}` });
  return pending;
}

/** The last `approve` hook. What it leaves undecided goes to the client, if it can be asked. */
function denyUnaskable(paused: PausedCall, incoming: IncomingCall): Decision | undefined {
  const { view, client, request, clientApproves } = incoming;
  const { approval, question, external } = paused;
  if (external) throw NO_CLIENT_TOOLS;
  if (approval && !clientApproves) return DENIED.notTrusted;
  if (!client.showsForms(request)) return question ? unasked(question.message) : DENIED.noForms;
  if (!question || formSchema(question.schema)) return undefined;
  const mistake = new ToolDefinitionError(
    `"${paused.name}" asks a question that an MCP form cannot hold. A form has only text, ` +
      'numbers, booleans and choices of text, side by side. Flatten the schema of its "ask".',
  );
  view.reportError(mistake, incoming.call);
  return DENIED.notAForm;
}

/** Shows a form and gives the decision, or nothing if the client fails, leaves or takes too long. */
async function askNow(
  { kind, key, params }: Form,
  elicit: NonNullable<Client['elicit']>,
  request: McpRequest,
): Promise<Decision | undefined> {
  const response = await elicit(params, request).catch(() => undefined);
  return decisionOf(kind, inputResponse({ [key]: response }, key));
}

/**
 * Without a decision this is `{}` and not `undefined`. The dispatcher then still takes the request
 * for a resume, so that a made-up `requestState` cannot start a new call.
 */
function decisionsFor(
  call: ToolCall,
  { step }: Pick<Form, 'step'>,
  decision: Decision | undefined,
): Record<string, Decision> {
  return decision === undefined ? {} : { [step ?? resultId(call, 0)]: decision };
}

const invalidState = () =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, 'Invalid or expired requestState', {
    reason: 'invalid_request_state',
  });

const keyTaken = () =>
  new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    'The idempotency key was used for another call, so nothing was run. Give each call its own.',
    { reason: 'idempotency_key_reused' },
  );
