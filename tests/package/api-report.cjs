// Compares the built declarations of every entry point with api/toolbind.api.md.
// With --update it rewrites that report.
const { mkdirSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { Extractor, ExtractorConfig } = require('@microsoft/api-extractor');
const { exports: entries } = require('../../package.json');

const root = join(__dirname, '../..');
const folder = join(root, 'build/api');

/** API Extractor takes one entry point, so each subpath becomes a namespace of this one. */
function writeEntryPoint() {
  const lines = Object.entries(entries)
    .filter(([, { types }]) => types)
    .map(([subpath, { types }]) => {
      const from = `'../.${types.replace(/\.d\.ts$/, '')}'`;
      const namespace = subpath.slice(2).replaceAll('-', '_');
      return namespace ? `export * as ${namespace} from ${from};` : `export * from ${from};`;
    });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'entry.d.ts'), lines.join('\n'));
  return join(folder, 'entry.d.ts');
}

const entryPoint = writeEntryPoint();
const config = ExtractorConfig.prepare({
  packageJsonFullPath: join(root, 'package.json'),
  configObject: {
    projectFolder: root,
    mainEntryPointFilePath: entryPoint,
    newlineKind: 'lf',
    compiler: {
      overrideTsconfig: {
        files: [entryPoint],
        compilerOptions: {
          module: 'nodenext',
          target: 'es2022',
          strict: true,
          skipLibCheck: true,
          types: ['node'],
        },
      },
    },
    apiReport: {
      enabled: true,
      reportFileName: 'toolbind',
      reportFolder: join(root, 'api'),
      reportTempFolder: folder,
      // The parts of exported types are promised too.
      includeForgottenExports: true,
    },
    messages: {
      compilerMessageReporting: { default: { logLevel: 'error' } },
      extractorMessageReporting: { default: { logLevel: 'none', addToApiReportFile: false } },
    },
  },
});

const localBuild = process.argv.includes('--update');
mkdirSync(join(root, 'api'), { recursive: true });
const { succeeded } = Extractor.invoke(config, { localBuild, printApiReportDiff: true });
process.exitCode = succeeded ? 0 : 1;
