export { type Rank, type SearchOptions, searchTools } from './search-tools';
export { withSearch, type WithSearchOptions } from './with-search';
