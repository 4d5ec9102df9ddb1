import './host';

export { createHttpHandler, type HttpHandler, type HttpOptions } from './http-handler';
export type { Caller } from './options';
export { serveStdio, type StdioOptions } from './serve-stdio';
