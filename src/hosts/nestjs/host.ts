import { checkHost, type Manifest } from '../../runtime/check-host';

checkHost('toolbind/nestjs', {
  name: '@nestjs/core',
  works: '>=10.0.0',
  newestMajor: 12,
  load: () => require('@nestjs/core') as object,
  manifest() {
    try {
      return require('@nestjs/core/package.json') as Manifest;
    } catch {
      // The first releases of Nest 12 do not export it. All older ones do.
      return undefined;
    }
  },
});
