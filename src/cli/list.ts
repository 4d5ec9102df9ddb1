import { type Command, Option } from 'commander';
import { CommandError, EXIT } from './command-error';
import { FORMAT_NAMES, type FormatName, FORMATS, STRICT_FORMATS } from './format-names';
import { loadTools } from './load-module';
import { exit, keepStdoutForData, printData } from './terminal';
import { toolTable } from './tool-table';

export function addListCommand(program: Command): void {
  program
    .command('list')
    .description("show a module's tools, or print their definitions")
    .argument('<module>', 'a JavaScript or TypeScript file that declares tools')
    .addOption(new Option('-f, --format <format>', 'print the definitions').choices(FORMAT_NAMES))
    .option('--strict', "print the definitions for the provider's strict mode")
    .action(list);
}

async function list(path: string, { format, strict }: { format?: FormatName; strict?: boolean }) {
  if (strict && !(format && STRICT_FORMATS.includes(format))) {
    throw new CommandError(`--strict needs --format with one of ${STRICT_FORMATS.join(', ')}.`);
  }
  keepStdoutForData();
  const registry = await loadTools(path);
  const infos = registry.toolInfos();
  const tools = infos.map(({ name }) => registry.source.find(name)!.tool());
  printData(format ? FORMATS[format].describe(infos, { strict }) : toolTable(tools));
  await exit(EXIT.ok);
}
