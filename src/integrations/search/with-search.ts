import { type ToolInfo, VIEW_TOOL } from '../../core/tool-info';
import { wrongArgument } from '../../core/wrong-argument';
import { type DescribeOptions, Dispatcher, type ToolFilter, ToolRegistry } from '../../index';
import { predicateOf } from '../../registry/tool-filter';
import { CALL_TOOL, callTool, STRICT_CALL_TOOL, unwrap } from './call-tool';
import { DESCRIBE_DEFERRED, isNative } from './native-format';
import { searchToolOver } from './search-tool';
import { checkSearchOptions, type SearchOptions } from './search-tools';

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
