// Nothing that this file loads may import Nest, except for its types: see `wiring` in host.ts.
export type { ToolbindOptions } from './application';
export type { NestMcpCaller, NestMcpOptions } from './mcp-endpoint';
export { NestDispatcher } from './nest-dispatcher';
export { ToolbindModule } from './toolbind-module';
