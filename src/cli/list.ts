import { type Command, Option } from 'commander';
import type { JsonSchema, ToolInfo } from '../core/tool-info';
import { isRecord, listOf, propertiesOf } from '../json/json-schema';
import type { Tool } from '../registry/tool';
import { describeSchema } from '../schema/describe';
import { FORMAT_NAMES, type FormatName, FORMATS, STRICT_FORMATS } from './format-names';
import { loadTools } from './load-module';
import { CommandError, exit, EXIT, inert, keepStdoutForData, printData, table } from './terminal';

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
  const tools = infos.map(({ name }) => registry.find(name)!.tool());
  printData(format ? FORMATS[format].describe(infos, { strict }) : toolTable(tools));
  await exit(EXIT.ok);
}

/** One row for each parameter, with the tool and its mode on the first. Remarks follow. */
function toolTable(tools: readonly Tool[]): string {
  const rows = tools.flatMap(({ info }) => rowsOf(info));
  const lines = [table([['TOOL', 'MODE', 'PARAMETER', 'TYPE'], ...rows])];
  const remarks = tools.flatMap(remarksOn).map(inert);
  return (remarks.length > 0 ? [...lines, '', ...remarks] : lines).join('\n');
}

function remarksOn({ info: { name, output }, ask, external }: Tool): string[] {
  const remarks = [
    ask && 'may ask the user a question',
    external && 'runs in the client',
    output && `returns ${outline(output)}`,
  ].filter(Boolean);
  return remarks.length > 0 ? [`${name} ${remarks.join('; ')}.`] : [];
}

function outline(schema: JsonSchema): string {
  const keys = Object.keys(propertiesOf(schema));
  return keys.length > 0 ? `{ ${keys.join(', ')} }` : describeSchema(schema);
}

function rowsOf({ name, executionMode, parameters }: ToolInfo): string[][] {
  const required = listOf(parameters.required);
  const [first = [], ...rest] = Object.entries(propertiesOf(parameters)).map(([key, schema]) => [
    required.includes(key) ? key : `${key}?`,
    typeOf(isRecord(schema) ? schema : {}, parameters),
  ]);
  return [[name, executionMode, ...first], ...rest.map((cells) => ['', '', ...cells])];
}

function typeOf(schema: JsonSchema, root: JsonSchema): string {
  const words = describeSchema(schema, root);
  return 'default' in schema ? `${words} (default ${JSON.stringify(schema.default)})` : words;
}
