export { afterMiddleware } from './after-middleware';
export { hasOwnToString } from './display';
export { finalValue } from './final-value';
export { limitText } from './limit';
export { render, type Rendered } from './render';
export { toPlain } from './to-plain';
