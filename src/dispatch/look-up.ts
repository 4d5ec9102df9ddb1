import { Refusal } from '../core/errors';
import { resultId, type ToolCall, withoutControlToken } from '../core/tool-call';
import { ExecutionMode } from '../core/tool-info';
import type { ToolResult } from '../core/tool-result';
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

/** After the look-up: a call with its tool, or with the reason why it has none. */
export type LookedUpCall = FoundCall | UnusableCall;

export interface FoundCall extends ReceivedCall {
  readonly tool: Tool;
  /** The tool is Sequential. */
  readonly isWrite: boolean;
}

export interface UnusableCall extends ReceivedCall {
  readonly tool: undefined;
  /** Nobody knows what it was meant to do, so it counts as a write that failed. */
  readonly isWrite: true;
  readonly problem: unknown;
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

/**
 * A result with what its provider matches it by: the name that the model used, and the caller.
 * Both are taken from the call, so a result from the journal or a worker has them too.
 */
export function addressedTo({ standIn, caller }: ReceivedCall, result: ToolResult): ToolResult {
  const named = standIn && result.status !== 'pending' ? { ...result, name: standIn } : result;
  return caller ? { ...named, caller } : named;
}

/** Finds the tool that a call names, if the call is fit to be considered at all. Never throws. */
export function lookUp(
  call: ReceivedCall,
  tools: ToolSet,
  toolNames: () => string[],
): LookedUpCall {
  const { sent, position, id, name } = call;
  try {
    if (sent.error) throw unreadCall(sent.error, name, tools, toolNames);
    assertWellFormed(call);
    const tool = tools.find(name)?.tool();
    if (!tool) throw new Refusal('unknown_tool', noSuchTool(name, tools, toolNames()));
    const isWrite = tool.info.executionMode !== ExecutionMode.Parallel;
    return { sent, position, id, name, tool, isWrite };
  } catch (problem) {
    return { ...call, tool: undefined, isWrite: true, problem };
  }
}

/** The names of all tools, sorted when they are first asked for. */
export function toolNamesOf(tools: ToolSet): () => string[] {
  let names: string[] | undefined;
  return () =>
    (names ??= tools
      .list()
      .map((entry) => entry.name)
      .sort());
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
