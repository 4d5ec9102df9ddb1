import { checkHost, type Manifest } from '../../extend';

checkHost('toolbind/code', {
  name: 'run',
  works: '>=2.1.5',
  newestMajor: 2,
  manifest: () => require('run/package.json') as Manifest,
});

checkHost('toolbind/code', {
  name: 'sucrase',
  works: '>=3.35.0',
  newestMajor: 3,
  load: () => require('sucrase') as object,
  manifest: () => require('sucrase/package.json') as Manifest,
});

/** Loaded with the first script. An `import()` of it may still be under way while this module loads. */
export const sandbox = () => require('run') as typeof import('run');
