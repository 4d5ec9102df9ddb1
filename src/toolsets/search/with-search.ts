import {
  decodeArguments,
  fixedSet,
  mapEntry,
  predicateOf,
  VIEW_TOOL,
  wrongArgument,
} from '../../extend';
import {
  defineTool,
  Dispatcher,
  type Limits,
  type ToolCall,
  ToolError,
  type ToolFilter,
  ToolInfo,
  ToolRegistry,
} from '../../index';
import { CALL_TOOL, checkSearchOptions, type SearchOptions, searchToolOver } from './search-tool';

/** Options of `withSearch`. */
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

  return dispatcher.wrap((tools) => {
    const offered = ToolRegistry.over(tools);
    const searchTool = searchToolOver(
      offered.filter((tool) => !isKept(tool)),
      search,
      dispatcher.limits.maxResultChars,
    );
    const own = ToolRegistry.over(fixedSet([searchTool, callTool]));
    const strict = ToolRegistry.over(fixedSet([searchTool, strictCallTool]));
    const all = ToolRegistry.of(offered, own);
    return {
      list: (options) =>
        ToolRegistry.of(offered.filter(isKept), options?.strict ? strict : own).list(options),
      find: (name) => all.find(name),
    };
  });
}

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
const declared = defineTool({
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

const callTool = mapEntry(declared, (tool) => ({ ...tool, standsFor }));

/** Strict modes have no open objects, so there the arguments travel as text. */
const strictCallTool = mapEntry(callTool, (tool) => {
  const asText = { type: 'string', description: "The tool's arguments, as a JSON object." };
  return { ...tool, info: new ToolInfo(CALL_TOOL, DESCRIPTION, parametersWith(asText), tool.info) };
});

/** The call that a call to `call_tool` stands for. One that is not plainly that is left as it is. */
function standsFor(call: ToolCall, limits: Limits): ToolCall {
  if (call.error) return call;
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
