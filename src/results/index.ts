import { onFirstCall } from '../core/on-first-call';

export { afterMiddleware } from './after-middleware';
export { finalValue } from './final-value';
export { limitText } from './limit';
export { render, type Rendered } from './render';

export const hasOwnToString = onFirstCall(
  () => (require('./display') as typeof import('./display')).hasOwnToString,
);

export const toPlain = onFirstCall(
  () => (require('./to-plain') as typeof import('./to-plain')).toPlain,
);
