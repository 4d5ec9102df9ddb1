import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { messageOf } from '../../runtime/messages';
import { checkHost, type Manifest } from '../../runtime/check-host';
import { isInstalled } from '../load-module';
import { CommandError } from '../terminal';

interface ExtractOptions {
  project: string;
  out: string;
  check?: boolean;
  watch?: boolean;
}

export function addExtractCommand(program: Command): void {
  program
    .command('extract')
    .description('write the types and doc comments of @Tool methods to a file')
    .option('-p, --project <file>', 'the tsconfig.json of the sources', 'tsconfig.json')
    .option('-o, --out <file>', 'the file to write', 'src/tools.generated.ts')
    .option('--check', 'write nothing, and fail if the file is stale')
    .addOption(new Option('--watch', 'keep the file fresh').conflicts('check'))
    .action(extract);
}

async function extract({ project, out, check, watch }: ExtractOptions): Promise<void> {
  if (!/(?<!\.d)\.[cm]?ts$/.test(out)) {
    throw new CommandError('--out must name a TypeScript file, such as src/tools.generated.ts.');
  }
  assertCompiler('extract');
  // These are imported late, since they load ts-morph, which the other commands do without.
  const { configFileOf, openProject } = await import('./open-project.js');
  const { generate, keepFresh } = await import('./generate.js');
  const [configFile, file] = [configFileOf(project), resolve(out)];
  if (watch) keepFresh(configFile, file);
  else generate(openProject(configFile, file), file, check);
}

/** Throws unless a ts-morph that works is installed. */
export function assertCompiler(command: string): void {
  if (!isInstalled('ts-morph')) {
    throw new CommandError(
      `${command} needs ts-morph. Install it: npm install --save-dev ts-morph`,
    );
  }
  try {
    checkHost(command, {
      name: 'ts-morph',
      works: '>=28.0.0',
      newestMajor: 28,
      load: () => require('ts-morph') as object,
      manifest: () => require('ts-morph/package.json') as Manifest,
    });
  } catch (error) {
    throw new CommandError(messageOf(error));
  }
}
