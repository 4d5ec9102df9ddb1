import { isRecord } from '../../core/json-schema';
import { VIEW_TOOL } from '../../core/tool-info';
import { defineTool, type ToolContext, ToolInfo, ToolRegistry, type ToolResult } from '../../index';
import { mapEntry } from '../../registry/class-entries';
import { fixedSource } from '../../registry/sources';
import { type SearchOptions, searchTools } from './search-tools';

export const SEARCH_TOOLS = 'search_tools';

const PURPOSE =
  'Finds more tools. Many are available that are not listed here, so search before you decide ' +
  'that something cannot be done.';

/** One item in the result of `search_tools`. */
type FoundTool = ReturnType<ToolInfo['toJSON']>;

const NOTHING_FOUND = 'No tool matches. Try other words for the action, or for what it acts on.';

/** All views share this declaration, so its schema is compiled once and not for each request. */
const declared = defineTool({
  name: SEARCH_TOOLS,
  description: `${PURPOSE} Use call_tool to call a tool that you have found.`,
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

/** `search_tools` for a model that calls what it finds directly. */
export const nativeSearchTool = () => new ToolInfo(SEARCH_TOOLS, PURPOSE, declared.info.parameters);

/** The tools that a search found. None if it failed, or if middleware answered in its place. */
export function foundIn(result: ToolResult): ToolInfo[] {
  const value = result.name === SEARCH_TOOLS && result.status === 'ok' ? result.value : undefined;
  if (!Array.isArray(value) || !value.every(isFoundTool)) return [];
  return value.map(
    ({ name, description, parameters }) => new ToolInfo(name, description, parameters),
  );
}

const isFoundTool = (item: unknown): item is FoundTool =>
  isRecord(item) &&
  typeof item.name === 'string' &&
  typeof item.description === 'string' &&
  isRecord(item.parameters);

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
