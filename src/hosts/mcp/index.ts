import './host';

export { createHttpHandler, type HttpHandler } from './http-handler';
export type * from './options';
export { serveStdio, type StdioOptions } from './serve-stdio';
