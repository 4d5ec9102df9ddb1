import { onFirstCall } from '../runtime/on-first-call';

export { finalValue } from './kinds';
export { afterMiddleware, limitText, render, type Rendered } from './render';

export const hasOwnToString = onFirstCall(
  () => (require('./display') as typeof import('./display')).hasOwnToString,
);

export const toPlain = onFirstCall(
  () => (require('./to-plain') as typeof import('./to-plain')).toPlain,
);
