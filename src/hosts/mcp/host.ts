import { checkHost } from '../../runtime/check-host';

checkHost('toolbind/mcp', {
  name: '@modelcontextprotocol/server',
  works: '>=2.6.0',
  newestMajor: 2,
  load: () => require('@modelcontextprotocol/server') as object,
  marks: ['createMcpHandler', 'readRequestBody', 'requireScopes'],
});

checkHost('toolbind/mcp', {
  name: '@modelcontextprotocol/node',
  works: '>=2.1.0',
  newestMajor: 2,
  load: () => require('@modelcontextprotocol/node') as object,
  marks: ['toNodeHandler', 'hostHeaderValidation', 'originValidation'],
});
