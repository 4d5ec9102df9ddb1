import { checkHost, type Manifest } from '../../runtime/check-host';

checkHost('toolbind/langchain', {
  name: '@langchain/core',
  oldest: '1.5.0',
  newestMajor: 1,
  load: () => require('@langchain/core/tools') as object,
  manifest: () => require('@langchain/core/package.json') as Manifest,
});
