import { onFirstCall } from '../runtime/on-first-call';

export { finalValue, hasOwnToString } from './kinds';
export { cutJson } from './cut';
export {
  afterMiddleware,
  limitResult,
  limitText,
  nullNote,
  render,
  splitNotes,
  wasCut,
} from './render';

/** A value as plain JSON, by the rules for results: without what its classes hide. */
export const toPlain = onFirstCall(
  () => (require('./to-plain') as typeof import('./to-plain')).toPlain,
);

export const withoutHidden = onFirstCall(
  () => (require('./written-json') as typeof import('./written-json')).withoutHidden,
);
