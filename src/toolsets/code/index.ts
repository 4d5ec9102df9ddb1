import './host';

export type { ScriptLimits } from './limits';
export { withCode } from './with-code';
