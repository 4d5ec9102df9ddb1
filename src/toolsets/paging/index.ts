export { type PagingOptions, withPaging } from './with-paging';
