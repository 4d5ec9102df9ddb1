import './host';

export type { GuardOptions } from './http-handler';
export { createHttpHandler, type HttpHandler, type HttpOptions } from './http-handler';
export type { Caller, ServerOptions } from './create-server';
export { serveStdio, type StdioOptions } from './serve-stdio';
