import { checkHost, type Manifest } from '../../runtime/check-host';

checkHost('toolbind/nestjs', {
  name: '@nestjs/core',
  works: '>=10.0.0',
  newestMajor: 12,
  manifest() {
    try {
      return require('@nestjs/core/package.json') as Manifest;
    } catch (error) {
      // The first releases of Nest 12 do not export their manifest. Node has a code for that. In a
      // bundle, only loading Nest tells it from a Nest that is missing.
      if ((error as { code?: string }).code !== 'ERR_PACKAGE_PATH_NOT_EXPORTED')
        require('@nestjs/core');
      return undefined;
    }
  },
});

/**
 * All the code that imports Nest, to be loaded once Nest reads the module. Nest 12 is an ES module,
 * which Node cannot `require` while an `import()` of it is under way.
 */
export const wiring = () => require('./wiring') as typeof import('./wiring');
