import { checkHost, type Manifest } from '../../extend';

checkHost('toolbind/bullmq', {
  name: 'bullmq',
  works: '>=5.77.0',
  newestMajor: 6,
  reason: 'lacks the Redis client interface through which a worker claims a call',
  load: () => require('bullmq') as object,
  manifest: () => require('bullmq/package.json') as Manifest,
});
