import { checkHost, type Manifest } from '../../extend';

checkHost('toolbind/langchain', {
  name: '@langchain/core',
  works: '>=1.5.0',
  newestMajor: 1,
  load: () => require('@langchain/core/tools') as object,
  manifest: () => require('@langchain/core/package.json') as Manifest,
});
