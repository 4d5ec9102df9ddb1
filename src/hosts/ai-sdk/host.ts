import { checkHost, type Manifest } from '../../runtime/check-host';
import { warn } from '../../runtime/messages';

const manifest = () => require('ai/package.json') as Manifest;

// A tool is not told how its reply ended, so only the SDK can stop the calls of one that was cut
// off. It has done so since 6.0.260 and 7.0.70.
export const sdkMajor = checkHost('toolbind/ai-sdk', {
  name: 'ai',
  oldest: '6.0.260',
  newestMajor: 7,
  reason: 'can run a call without approval, or from a reply that was cut off',
  load: () => require('ai') as object,
  manifest,
});

// toolbind 0.1 took every version 7, so the early ones are not refused.
const { version } = manifest();
if (sdkMajor === 7 && version.localeCompare('7.0.70', 'en', { numeric: true }) < 0) {
  warn(
    'TOOLBIND_UNSAFE_HOST',
    `ai ${version} runs the calls of a reply that was cut off, and does not tell toolbind. ` +
      'Run: npm install ai@7',
  );
}
