import './host';

export { mcpTools } from './mcp-tools';
export type { McpClient, McpToolSettings, McpToolsOptions } from './options';
