import type { Limits } from '../../core/limits';
import type { ToolCall } from '../../core/tool-call';
import { ToolInfo, VIEW_TOOL } from '../../core/tool-info';
import {
  defineTool,
  type DescribeOptions,
  Dispatcher,
  ToolError,
  type ToolFilter,
  ToolRegistry,
} from '../../index';
import { decodeArguments } from '../../json/arguments';
import { predicateOf } from '../../registry/sources';
import { wrongArgument } from '../../runtime/messages';
import { DESCRIBE_DEFERRED, isNative } from './native-search';
import { checkSearchOptions, type SearchOptions, searchToolOver } from './search-tool';

export interface WithSearchOptions extends Omit<SearchOptions, 'signal'> {
  /** The tools that are described from the start. The others must be found. Default: none. */
  keep?: ToolFilter;
}

/**
 * A view that describes only the kept tools, `search_tools` and `call_tool`. It runs every tool
 * that `dispatcher` does, and a call through `call_tool` is treated as a call of the real tool.
 *
 * @example withSearch(dispatcher, { keep: /^find/ }).describe(formats.openaiChat)
 */
export function withSearch<View extends Dispatcher>(
  dispatcher: View,
  { keep = () => false, ...search }: WithSearchOptions = {},
): View {
  if (!(dispatcher instanceof Dispatcher)) {
    throw wrongArgument('withSearch() needs a Dispatcher', dispatcher);
  }
  checkSearchOptions(search);
  const isChosen = predicateOf(keep);
  const isKept = (tool: ToolInfo) => tool.tags.includes(VIEW_TOOL) || isChosen(tool);

  return dispatcher.present(({ described: offered }) => {
    const catalog = offered.filter((tool) => !isKept(tool));
    const described = ToolRegistry.of(
      offered.filter(isKept),
      searchToolOver(catalog, search),
      callTool,
    );
    return {
      described,
      unwrap: (call) => unwrap(call, dispatcher.limits),
      describe(format, options) {
        if (isNative(format)) {
          if (options !== undefined) throw new TypeError('Give the options to nativeSearch.');
          return format[DESCRIBE_DEFERRED](offered.filter(isKept).toolInfos(), catalog.toolInfos());
        }
        const isStrict = (options as DescribeOptions | undefined)?.strict;
        const tools = described
          .toolInfos()
          .map((tool) => (isStrict && tool.name === CALL_TOOL ? STRICT_CALL_TOOL : tool));
        return format.describe(tools, options);
      },
    };
  });
}

const CALL_TOOL = 'call_tool';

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
const callTool = defineTool({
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
const STRICT_CALL_TOOL = new ToolInfo(
  CALL_TOOL,
  DESCRIPTION,
  parametersWith({ type: 'string', description: "The tool's arguments, as a JSON object." }),
);

/** The call that a call to `call_tool` stands for. One that is not plainly that is left as it is. */
function unwrap(call: ToolCall, limits: Limits): ToolCall {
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
