import { onFirstCall } from '../runtime/on-first-call';

export { finalValue, hasOwnToString } from './kinds';
export { afterMiddleware, limitText, render, type Rendered } from './render';

export const toPlain = onFirstCall(
  () => (require('./to-plain') as typeof import('./to-plain')).toPlain,
);
