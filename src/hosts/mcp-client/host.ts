import { checkHost } from '../../runtime/check-host';

checkHost('toolbind/mcp-client', {
  name: '@modelcontextprotocol/client',
  oldest: '2.6.0',
  newestMajor: 2,
  load: () => require('@modelcontextprotocol/client') as object,
  marks: ['ProtocolError', 'SdkHttpError'],
});
