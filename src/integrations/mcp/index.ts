import './host';

export type { GuardOptions } from './guard-request';
export { createHttpHandler, type HttpHandler, type HttpOptions } from './http-handler';
export type { Caller, ServerOptions } from './options';
export { serveStdio, type StdioOptions } from './serve-stdio';
