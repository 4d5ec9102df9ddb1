export {
  type AnthropicSearchMessage,
  nativeSearch,
  type ResponsesSearchOutput,
  type ResponsesSearchTool,
} from './native-search';
export { type Rank, type SearchOptions, searchTools } from './search-tool';
export { withSearch, type WithSearchOptions } from './with-search';
