import './host';

export { type TraceOptions, traceTools } from './trace-tools';
