import { checkHost } from '../../extend';

checkHost('toolbind/mcp-client', {
  name: '@modelcontextprotocol/client',
  works: '>=2.6.0',
  newestMajor: 2,
  load: () => require('@modelcontextprotocol/client') as object,
  marks: ['ProtocolError', 'SdkHttpError'],
});
