import { onFirstCall } from '../../runtime/on-first-call';

export const readerOf = onFirstCall(
  () => (require('./reader-of') as typeof import('./reader-of')).readerOf,
);
