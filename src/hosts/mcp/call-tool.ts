import { randomUUID } from 'node:crypto';
import {
  inputRequired,
  type InputRequiredResult,
  inputResponse,
  ProtocolError,
  ProtocolErrorCode,
} from '@modelcontextprotocol/server';
import { Refusal, ToolDefinitionError } from '../../core/errors';
import type { Decision, PausedCall } from '../../core/pause';
import { resultId, type ToolCall } from '../../core/tool-call';
import { ExecutionMode } from '../../core/tool-info';
import type { ToolResult } from '../../core/tool-result';
import type { Dispatcher, DispatchOptions } from '../../index';
import type { Tool } from '../../registry/tool';
import type { Client, McpRequest } from './client';
import { decisionOf, decodeState, encodeState, type Form, formOf, formSchema } from './forms';

/** After this many forms for one call, the client is taken to answer without a person. */
const MAX_FORMS = 8;

const DENIED = {
  noForms: { deny: 'It needs approval, and this MCP client cannot ask its user (no elicitation).' },
  notTrusted: { deny: 'It needs approval, which this server does not take from this client.' },
  notAForm: { deny: 'It has a question for the user that does not fit in an MCP form.' },
  noResponse: { deny: 'The client gave no usable response from the user.' },
} satisfies Record<string, Decision>;

const NO_CLIENT_TOOLS = new Refusal(
  'denied',
  'The call did not run. It runs in the client, which cannot be reached from here.',
);

/** One `tools/call` request, with what the server knows about it. */
export interface IncomingCall {
  call: ToolCall;
  tool: Tool | undefined;
  view: Dispatcher;
  options: DispatchOptions;
  request: McpRequest;
  client: Client;
  clientApproves: boolean;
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
  const token = resumed ? resumed.token : randomUUID();
  let result = resumed ? resumed.result : await attempt(incoming, mayAsk(incoming) && token);

  const formsByStep = new Map<string | undefined, number>();
  for (let form; (form = formOf(result, label));) {
    if (!elicit) {
      const inputRequests = { [form.key]: inputRequired.elicit(form.params) };
      return inputRequired({ inputRequests, requestState: encodeState({ ...form, token }) });
    }
    const shown = formsByStep.get(form.step) ?? 0;
    formsByStep.set(form.step, shown + 1);
    const decision = shown < MAX_FORMS ? await askNow(form, elicit, request) : undefined;
    result = await attempt(
      incoming,
      token,
      decisionsFor(call, form, decision ?? DENIED.noResponse),
    );
  }
  return result;
}

/**
 * Whether the call may have a form for this client. Only then does it get an idempotency key.
 * Without a key a call cannot pause, and the dispatcher denies it if it needs a decision.
 */
function mayAsk({ tool, client, request, clientApproves }: IncomingCall): boolean {
  if (!tool || tool.external || !client.showsForms(request)) return false;
  return isWrite(tool) || Boolean(tool.ask || (tool.approval && clientApproves));
}

/** Any write may make a step that pauses. */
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
  const { call, view, options, clientApproves } = incoming;
  const idempotencyKey = token ? `mcp:${token}` : undefined;
  const approve = (paused: PausedCall) => denyUnaskable(paused, incoming);
  const dispatcher = token || clientApproves ? view.with({ approve }) : view;
  const [result] = await dispatcher.dispatch([call], { ...options, idempotencyKey, decisions });
  return result!;
}

/** The last `approve` hook. What it leaves undecided goes to the client, if it can be asked. */
function denyUnaskable(paused: PausedCall, incoming: IncomingCall): Decision | undefined {
  const { view, client, request, clientApproves } = incoming;
  if (paused.external && !incoming.tool?.external) throw NO_CLIENT_TOOLS;
  if (paused.approval && !clientApproves) return DENIED.notTrusted;
  if (paused.approval && !client.showsForms(request)) return DENIED.noForms;
  if (!paused.question || formSchema(paused.question.schema)) return undefined;
  const mistake = new ToolDefinitionError(
    `"${paused.name}" asks a question that an MCP form cannot hold. A form has only text, ` +
      'numbers, booleans and choices of text, side by side. Flatten the schema of its "ask".',
  );
  view.reportError(mistake, incoming.call);
  return DENIED.notAForm;
}

/** Nothing if the client fails, leaves or takes too long. */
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
