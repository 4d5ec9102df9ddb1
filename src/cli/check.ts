import { type Command, Option } from 'commander';
import { records } from '../../decorators/records';
import { ToolDefinitionError } from '../core/errors';
import { declaringClass, methodEntry } from '../registry/method-entry';
import { brokenEntry, type Entry } from '../registry/tool';
import { count } from '../schema/describe-value';
import { EXIT } from './command-error';
import {
  behaviourFindings,
  buildEach,
  descriptionFindings,
  type Finding,
  refusals,
  tokensOf,
} from './findings';
import { FORMAT_NAMES, type FormatName } from './format-names';
import { loadTools } from './load-module';
import { exit, inert, keepStdoutForData, printData, printMessage } from './terminal';

interface CheckOptions {
  format?: FormatName[];
  strict?: boolean;
  failOnWarning?: boolean;
}

/** Fewer are less than what a provider adds to any request that has tools. */
const NOTABLE_TOKENS = 100;

export function addCheckCommand(program: Command): void {
  const format = new Option('-f, --format <formats...>', 'check for these providers only');
  program
    .command('check')
    .description('report definition errors, weak descriptions and what providers would refuse')
    .argument('<module>', 'a JavaScript or TypeScript file that declares tools')
    .addOption(format.choices(FORMAT_NAMES))
    .option('--strict', "fail if a provider's strict mode would refuse a tool")
    .option('--fail-on-warning', 'fail if a description is weak or missing')
    .action(check);
}

async function check(path: string, options: CheckOptions) {
  const { format = FORMAT_NAMES, strict = false, failOnWarning } = options;
  keepStdoutForData();
  muteDescriptionWarnings();
  const { tools, errors } = buildEach(await entriesOf(path));
  const infos = tools.map(({ info }) => info);
  const all = [
    ...errors,
    ...format.flatMap((name) => refusals(infos, name, strict)),
    ...infos.flatMap(descriptionFindings),
    ...tools.flatMap(behaviourFindings),
  ];
  // OpenAI's two APIs refuse the same things in the same words.
  const findings = [...new Map(all.map((finding) => [finding.message, finding])).values()];
  for (const { level, message } of findings) printData(inert(`${level}: ${message}`));

  const tokens = tokensOf(infos);
  if (tokens >= NOTABLE_TOKENS) {
    printMessage(`The definitions take about ${tokens.toLocaleString('en-US')} tokens.`);
  }

  const total = (level: Finding['level']) => findings.filter((f) => f.level === level).length;
  printMessage(`${count(total('error'), 'error')}, ${count(total('warning'), 'warning')}.`);
  const failed = total('error') > 0 || (failOnWarning && total('warning') > 0);
  await exit(failed ? EXIT.failed : EXIT.ok);
}

async function entriesOf(path: string): Promise<Entry[]> {
  try {
    return (await loadTools(path)).source.entries();
  } catch (error) {
    if (!(error instanceof ToolDefinitionError)) throw error;
    // A Dispatcher built at load time stops at the first mistake. The classes show the others.
    const loaded = records.log.map((record) => methodEntry(record, declaringClass(record)));
    return [brokenEntry('', path, error.message), ...loaded];
  }
}

/** Node would print a warning for each weak description, and the report lists them already. */
function muteDescriptionWarnings(): void {
  const listeners = process.listeners('warning');
  process.removeAllListeners('warning').on('warning', (warning: NodeJS.ErrnoException) => {
    if (warning.code === 'TOOLBIND_SHORT_DESCRIPTION') return;
    for (const listener of listeners) listener(warning);
  });
}
