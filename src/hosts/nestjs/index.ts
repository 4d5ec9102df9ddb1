import './host';

export { NestDispatcher } from './nest-dispatcher';
export type { ToolbindOptions } from './application';
export type { NestMcpCaller, NestMcpOptions } from './mcp-endpoint';
export { ToolbindModule } from './toolbind-module';
