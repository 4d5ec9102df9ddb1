import { quote } from '../core/excerpt';
import { Refusal } from '../core/refusal';
import type { ToolCall } from '../core/tool-call';
import type { Tool } from '../registry/tool';
import { listValues } from '../schema/describe-value';
import { nearestName } from '../schema/nearest-name';
import type { Step } from './step';

const STRAY_ARGUMENTS = ['input', 'args', 'parameters', 'params', 'function'];

/** The tool that a call names, if the call is fit to be considered at all. */
export function lookUpTool({ batch, call, name }: Step): Tool {
  if (call.error) throw new Refusal(call.error.code, call.error.message);
  batch.assertOpen();
  if (call.arguments === undefined) assertNoStrayArguments(call);
  if (name === '') throw new Refusal('malformed_call', 'The call names no tool.');
  const entry = batch.tools.find(name);
  if (entry) return entry.tool();

  const known = (batch.toolNames ??= batch.tools
    .entries()
    .map((other) => other.name)
    .sort());
  const nearest = nearestName(name, known);
  const hint = nearest
    ? `Did you mean "${nearest}"?`
    : known.length > 0
      ? `The tools are ${listValues(known, 'and', 20)}.`
      : 'No tools are available.';
  throw new Refusal('unknown_tool', `There is no tool named ${quote(name, 80)}. ${hint}`);
}

/** A provider's own call also has a `name`, and would run as if it had no arguments. */
function assertNoStrayArguments(call: ToolCall): void {
  const stray = STRAY_ARGUMENTS.find((key) => key in call);
  if (!stray) return;
  throw new Refusal(
    'malformed_call',
    `The call has "${stray}" in place of "arguments". A provider's calls need its format's parse().`,
  );
}
