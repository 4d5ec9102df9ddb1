export { afterMiddleware } from './after-middleware';
export { finalValue } from './final-value';
export { limitText } from './limit';
export { render, type Rendered } from './render';
export { hasOwnToString, toPlain } from './to-plain';
