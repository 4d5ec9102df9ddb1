import { checkHost, type Manifest } from '../check-host';

export const sdkMajor = checkHost('toolbind/ai-sdk', {
  name: 'ai',
  oldest: '6.0.0',
  newestMajor: 7,
  reason: 'cannot hold a call for approval',
  load: () => require('ai') as object,
  manifest: () => require('ai/package.json') as Manifest,
});
