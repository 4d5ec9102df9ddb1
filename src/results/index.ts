import { onFirstCall } from '../runtime/on-first-call';

export { nullNote, splitNotes } from './notes';
export { finalValue, hasOwnToString } from './kinds';
export { cutJson } from './cut';
export { afterMiddleware, limitText, render, type Rendered, wasCut } from './render';

export const toPlain = onFirstCall(
  () => (require('./to-plain') as typeof import('./to-plain')).toPlain,
);
