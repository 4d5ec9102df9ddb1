import { quote } from '../core/excerpt';
import { Refusal } from '../core/refusal';
import { resultId, type ToolCall } from '../core/tool-call';
import { ExecutionMode } from '../core/tool-info';
import type { Tool, ToolSource } from '../registry/tool';
import { listValues } from '../schema/describe-value';
import { nearestName } from '../schema/nearest-name';

/** A call as it came, with the id and name that its result will have. */
export interface ReceivedCall {
  readonly sent: ToolCall;
  readonly position: number;
  readonly id: string;
  readonly name: string;
  /** The name that the model used, if that was a stand-in such as `call_tool`. */
  readonly standIn?: string;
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
  const sent = unwrap ? unwrap(written) : written;
  const name = typeof sent.name === 'string' ? sent.name : '';
  const standIn = sent.name === written.name ? undefined : written.name;
  return { sent, position, id: resultId(written, position), name, standIn };
}

/** Finds the tool that a call names, if the call is fit to be considered at all. Never throws. */
export function lookUp(
  call: ReceivedCall,
  tools: ToolSource,
  toolNames: () => string[],
): LookedUpCall {
  const { sent, position, id, name } = call;
  try {
    assertWellFormed(call);
    const tool = tools.find(name)?.tool();
    if (!tool) throw unknownTool(name, toolNames());
    const isWrite = tool.info.executionMode !== ExecutionMode.Parallel;
    return { sent, position, id, name, tool, isWrite };
  } catch (problem) {
    return { ...call, tool: undefined, isWrite: true, problem };
  }
}

/** The names of all tools, sorted when they are first asked for. */
export function toolNamesOf(tools: ToolSource): () => string[] {
  let names: string[] | undefined;
  return () =>
    (names ??= tools
      .entries()
      .map((entry) => entry.name)
      .sort());
}

function assertWellFormed({ sent, name }: ReceivedCall): void {
  if (sent.error) throw new Refusal(sent.error.code, sent.error.message);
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

function unknownTool(name: string, known: readonly string[]): Refusal {
  return new Refusal(
    'unknown_tool',
    `There is no tool named ${quote(name, 80)}. ${hint(name, known)}`,
  );
}

function hint(name: string, known: readonly string[]): string {
  if (known.length === 0) return 'No tools are available.';
  const nearest = nearestName(name, known);
  return nearest ? `Did you mean "${nearest}"?` : `The tools are ${listValues(known, 'and', 20)}.`;
}
