import { Refusal } from '../core/errors';
import { resultId, type ToolCall, withoutControlToken } from '../core/tool-call';
import { ExecutionMode } from '../core/tool-info';
import type { Tool, ToolSet } from '../registry/tool';
import { quote } from '../runtime/messages';
import { nearestName } from '../runtime/nearest-name';
import { listValues } from '../schema/describe';

/** A call as it came, with the id and name that its result will have. */
export interface ReceivedCall {
  readonly sent: ToolCall;
  readonly position: number;
  readonly id: string;
  readonly name: string;
  /** The name that the model used, if that was a stand-in such as `call_tool`. */
  readonly standIn?: string;
  readonly caller?: ToolCall['caller'];
}

const STRAY_ARGUMENTS = ['input', 'args', 'parameters', 'params', 'function'];

export function receive(
  given: ToolCall | null | undefined,
  position: number,
  unwrap?: (call: ToolCall) => ToolCall,
): ReceivedCall {
  const written = given ?? ({} as ToolCall);
  const named = withPlainName(written);
  const sent = unwrap ? unwrap(named) : named;
  const name = typeof sent.name === 'string' ? sent.name : '';
  const standIn = sent.name === written.name ? undefined : written.name;
  return { sent, position, id: resultId(written, position), name, standIn, caller: written.caller };
}

function withPlainName(call: ToolCall): ToolCall {
  const name = typeof call.name === 'string' ? withoutControlToken(call.name) : call.name;
  return name === call.name ? call : { ...call, name };
}

/** The tool that a call names. Throws a `Refusal` if the call is not fit to be considered at all. */
export function lookUp(call: ReceivedCall, tools: ToolSet, toolNames: () => string[]): Tool {
  const { sent, name } = call;
  if (sent.error) throw unreadCall(sent.error, name, tools, toolNames);
  assertWellFormed(call);
  const tool = tools.find(name)?.tool();
  if (tool) return tool;
  throw new Refusal('unknown_tool', noSuchTool(name, tools, toolNames()));
}

function assertWellFormed({ sent, name }: ReceivedCall): void {
  // A provider's own call also has a `name`, and would run as if it had no arguments.
  const stray = sent.arguments === undefined && STRAY_ARGUMENTS.find((key) => key in sent);
  if (stray) {
    throw new Refusal(
      'malformed_call',
      `The call has "${stray}" in place of "arguments". A provider's calls need its format's parse().`,
    );
  }
  if (name === '') throw new Refusal('malformed_call', 'The call names no tool.');
}

/** A malformed call may name no tool either. The model is told both, and saves a round. */
function unreadCall(
  { code, message }: NonNullable<ToolCall['error']>,
  name: string,
  tools: ToolSet,
  toolNames: () => string[],
): Refusal {
  const isUnknown = code === 'malformed_call' && name !== '' && !tools.find(name);
  return new Refusal(
    code,
    isUnknown ? `${message} ${noSuchTool(name, tools, toolNames())}` : message,
  );
}

function noSuchTool(name: string, tools: ToolSet, known: readonly string[]): string {
  return `There is no tool named ${quote(name, 80)}. ${hint(name, tools, known)}`;
}

/**
 * A model follows a suggestion, and a write with a similar name may do something else, such as
 * cancel another store's order. So a write is suggested only for another spelling of its own name.
 */
function hint(name: string, tools: ToolSet, known: readonly string[]): string {
  if (known.length === 0) return 'No tools are available.';
  const nearest = nearestName(name, known);
  const isRead = (found: string) =>
    tools.find(found)?.tool().info.executionMode === ExecutionMode.Parallel;
  if (nearest && (wordsOf(nearest) === wordsOf(name) || isRead(nearest))) {
    return `Did you mean "${nearest}"?`;
  }
  return `The tools are ${listValues(known, 'and', 20)}.`;
}

/** A name without its case, its separators, a plural, or a prefix that models know from training. */
function wordsOf(name: string): string {
  return name
    .toLowerCase()
    .replace(/^(?:functions?|default_api)[.:/]/, '')
    .replace(/[\s_.-]|s$/g, '');
}
