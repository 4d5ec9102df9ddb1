import { checkHost, type Manifest } from '../../extend';

// A tool is not told how its reply ended, so only the SDK can stop the calls of one that was cut
// off. It has done so since 6.0.260 and 7.0.70.
export const sdkMajor = checkHost('toolbind/ai-sdk', {
  name: 'ai',
  works: '^6.0.260 || >=7.0.70',
  newestMajor: 7,
  reason: 'can run a call without approval, or from a reply that was cut off',
  manifest: () => require('ai/package.json') as Manifest,
});

/** The SDK, at its first use. An `import()` of it may still be under way while this module loads. */
export const sdk = () => require('ai') as typeof import('ai');
