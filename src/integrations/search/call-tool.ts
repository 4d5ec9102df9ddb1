import type { Limits } from '../../core/limits';
import type { ToolCall } from '../../core/tool-call';
import { ToolInfo, VIEW_TOOL } from '../../core/tool-info';
import { defineTool, ToolError } from '../../index';
import { decodeArguments } from '../../schema/json/decode-arguments';

export const CALL_TOOL = 'call_tool';

const DESCRIPTION = 'Calls a tool that search_tools has found.';

const parametersWith = (args: object) => ({
  type: 'object',
  properties: {
    name: { type: 'string', description: "The tool's exact name." },
    arguments: args,
  },
  required: ['name', 'arguments'],
  additionalProperties: false,
});

/**
 * It is reached only by a call that could not be unwrapped. Nobody knows what that call was meant
 * to do, so the tool is Sequential, and the call counts as a write that failed.
 */
export const callTool = defineTool({
  name: CALL_TOOL,
  description: DESCRIPTION,
  tags: [VIEW_TOOL],
  input: parametersWith({
    type: 'object',
    description: "The tool's arguments, as its parameters describe them.",
    additionalProperties: true,
  }),
  run() {
    throw new ToolError('Nothing ran. Send only the "name" of a found tool and its "arguments".');
  },
});

/** Strict modes have no open objects, so there the arguments travel as text. */
export const STRICT_CALL_TOOL = new ToolInfo(
  CALL_TOOL,
  DESCRIPTION,
  parametersWith({ type: 'string', description: "The tool's arguments, as a JSON object." }),
);

/** The call that a call to `call_tool` stands for. One that is not plainly that is left as it is. */
export function unwrap(call: ToolCall, limits: Limits): ToolCall {
  if (call.name !== CALL_TOOL || call.error) return call;
  const { name, arguments: args, ...stray } = envelopeOf(call, limits);
  // Stray keys may be arguments in the wrong place, and the tool must not run without them.
  if (typeof name !== 'string' || Object.keys(stray).length > 0) return call;
  return { ...call, name, arguments: args };
}

function envelopeOf(call: ToolCall, limits: Limits): Record<string, unknown> {
  try {
    return decodeArguments(call.arguments, { ...limits, maxDepth: limits.maxDepth + 1 });
  } catch {
    // The dispatcher reads them again, as those of `call_tool`, and tells the model what is wrong.
    return {};
  }
}
