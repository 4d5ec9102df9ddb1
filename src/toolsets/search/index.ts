export type { AnthropicSearchMessage } from './native-search';
export type { ResponsesSearchOutput, ResponsesSearchTool } from './native-search';
export { nativeSearch } from './native-search';
export { type Rank, type SearchOptions, searchTools } from './search-tool';
export { withSearch, type WithSearchOptions } from './with-search';
