export type { AnthropicSearchMessage } from './native-anthropic';
export type { ResponsesSearchOutput, ResponsesSearchTool } from './native-responses';
export { nativeSearch } from './native-search';
export { type Rank, type SearchOptions, searchTools } from './search-tools';
export { withSearch, type WithSearchOptions } from './with-search';
