import { VIEW_TOOL } from '../../core/tool-info';
import { defineTool, type ToolContext, type ToolInfo, ToolRegistry } from '../../index';
import { mapEntry } from '../../registry/class-entries';
import { fixedSource } from '../../registry/sources';
import { type SearchOptions, searchTools } from './search-tools';

export const SEARCH_TOOLS = 'search_tools';

export const SEARCH_PURPOSE =
  'Finds more tools. Many are available that are not listed here, so search before you decide ' +
  'that something cannot be done.';

/** One item in the result of `search_tools`. */
export type FoundTool = ReturnType<ToolInfo['toJSON']>;

const NOTHING_FOUND = 'No tool matches. Try other words for the action, or for what it acts on.';

/** All views share this declaration, so its schema is compiled once and not for each request. */
const declared = defineTool({
  name: SEARCH_TOOLS,
  description: `${SEARCH_PURPOSE} Use call_tool to call a tool that you have found.`,
  tags: [VIEW_TOOL],
  parallel: true,
  input: {
    type: 'object',
    properties: {
      query: {
        type: 'string',
        description: 'A few words for one task, such as "cancel order", or the name of a tool.',
        maxLength: 2000,
      },
    },
    required: ['query'],
    additionalProperties: false,
  },
  run: (): FoundTool[] => [],
  toModel: (found) => (found.length > 0 ? JSON.stringify(found) : NOTHING_FOUND),
});

/** A registry of just `search_tools`, which searches `catalog`. */
export function searchToolOver(catalog: ToolRegistry, options: SearchOptions): ToolRegistry {
  async function invoke(_instance: unknown, args: unknown, { signal }: ToolContext) {
    const { query } = args as { query: string };
    const found = await searchTools(catalog, query, { ...options, signal });
    return found.map((tool): FoundTool => tool.clone().toJSON());
  }
  const entry = mapEntry(declared.entry, (tool) => ({ ...tool, invoke }));
  return ToolRegistry.over(fixedSource([entry]));
}
