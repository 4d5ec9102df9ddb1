import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { records } from '../../decorators/records';
import { ToolDefinitionError } from '../core/errors';
import type { ToolInfo } from '../core/tool-info';
import { isRecord, propertiesOf } from '../json/json-schema';
import { hasWeakDescription } from '../registry/check-tool';
import { declaringClass, methodEntry } from '../registry/class-entries';
import { brokenEntry, type ToolEntry, type Tool } from '../registry/tool';
import { count } from '../runtime/messages';
import { reportRoutes } from './all-routes';
import { contractChanges, writeContract } from './contract';
import { examine, type Examined, mistakesOf, type SourceOptions } from './examine';
import { FORMAT_NAMES, type FormatName, FORMATS, STRICT_FORMATS } from './format-names';
import { loadTools } from './load-module';
import {
  CommandError,
  exit,
  EXIT,
  inert,
  keepStdoutForData,
  printData,
  printMessage,
} from './terminal';

interface CheckOptions extends SourceOptions {
  contract?: string;
  update?: boolean;
  allRoutes?: boolean;
  format?: FormatName[];
  strict?: boolean;
  failOnWarning?: boolean;
}

/** A smaller count is not shown: a provider adds more than that to any request with tools. */
const NOTABLE_TOKENS = 100;

export function addCheckCommand(program: Command): void {
  const format = new Option('-f, --format <formats...>', 'check for these providers only');
  program
    .command('check')
    .description('report definition errors, weak descriptions and what providers would refuse')
    .argument('<module>', 'a JavaScript or TypeScript file that declares tools')
    .addOption(format.choices(FORMAT_NAMES))
    .option('--strict', "fail if a provider's strict mode would refuse a tool")
    .option('--fail-on-warning', 'fail on a warning too, such as a weak description')
    .option('-p, --project <file>', 'the tsconfig.json of the sources (default: the one here)')
    .option('--no-source', 'do not read the sources')
    .option('--contract <file>', 'fail if the tools differ from this file')
    .option('--update', 'write the file that --contract names')
    .addOption(
      new Option(
        '--all-routes',
        "show which of a Nest module's routes would work as tools",
      ).conflicts('contract'),
    )
    .action(check);
}

async function check(path: string, options: CheckOptions) {
  const { format = FORMAT_NAMES, strict = false, failOnWarning } = options;
  if (options.update && options.contract === undefined) {
    throw new CommandError('--update needs --contract with the file to write.');
  }
  keepStdoutForData();
  // Node's warnings are muted where the report says the same.
  muteWarnings(options.allRoutes ? /^TOOLBIND_/ : /^TOOLBIND_SHORT_DESCRIPTION$/);
  if (options.allRoutes) {
    await reportRoutes(path, options);
    return exit(EXIT.ok);
  }
  const examined = await examine(await entriesOf(path), options);
  const tools = examined.flatMap(({ tool }) => tool ?? []);
  const isWhole = tools.length === examined.length;
  const infos = tools.map(({ info }) => info);
  const all = [
    ...examined.flatMap(definitionFindings),
    // The contract is compared only if every tool was built, since one that was not would seem gone.
    ...(isWhole ? contractFindings(tools, options) : []),
    ...format.flatMap((name) => refusals(infos, name, strict)),
    ...infos.flatMap(descriptionFindings),
    ...tools.flatMap(behaviourFindings),
  ];
  // Each message is given once, since OpenAI's two APIs refuse in the same words.
  const findings = [...new Map(all.map((finding) => [finding.message, finding])).values()];
  for (const { level, message } of findings) printData(inert(`${level}: ${message}`));

  const unread = examined.filter(({ tool, source }) => tool?.contract?.route && !source).length;
  if (unread > 0 && options.source !== false) {
    printMessage(
      `The source of ${count(unread, 'route')} was not read. Install ts-morph, and name the tsconfig.json with --project.`,
    );
  }
  const tokens = tokensOf(infos);
  if (tokens >= NOTABLE_TOKENS) {
    printMessage(`The definitions take about ${tokens.toLocaleString('en-US')} tokens.`);
  }

  const total = (level: Finding['level']) => findings.filter((f) => f.level === level).length;
  printMessage(`${count(total('error'), 'error')}, ${count(total('warning'), 'warning')}.`);
  const failed = total('error') > 0 || (failOnWarning && total('warning') > 0);
  await exit(failed ? EXIT.failed : EXIT.ok);
}

async function entriesOf(path: string): Promise<ToolEntry[]> {
  try {
    return (await loadTools(path)).list();
  } catch (error) {
    if (!(error instanceof ToolDefinitionError)) throw error;
    // A Dispatcher built at load time stops at the first mistake. The classes show the others.
    const loaded = records.log.map((record) => methodEntry(record, declaringClass(record)));
    return [brokenEntry('', path, error.message), ...loaded];
  }
}

function muteWarnings(codes: RegExp): void {
  const listeners = process.listeners('warning');
  process.removeAllListeners('warning').on('warning', (warning: NodeJS.ErrnoException) => {
    if (codes.test(warning.code ?? '')) return;
    for (const listener of listeners) listener(warning);
  });
}

/** An error stops a tool from working, a warning makes it work worse, and a note is for interest. */
interface Finding {
  level: 'error' | 'warning' | 'note';
  message: string;
}

function definitionFindings({ entry: { origin }, tool, mistakes, source }: Examined): Finding[] {
  const isMended = source?.extracted.mistakes.length === 0;
  // A gap is an error only on a route. Another method's decorators were chosen for its tool.
  const isRoute = tool?.contract?.route !== undefined;
  return [
    ...mistakes.map((message): Finding => ({
      level: 'error',
      message: isMended && !message.includes('extract') ? `${message} ${RUN_EXTRACT}` : message,
    })),
    ...(source?.gaps ?? []).map(({ message, isWrong }): Finding => ({
      level: isWrong && isRoute ? 'error' : 'warning',
      message: `${origin}: ${message} ${RUN_EXTRACT}`,
    })),
    ...(source?.remarks ?? []).map(({ level, message }) => ({
      level,
      message: `${origin}: ${message}`,
    })),
  ];
}

const RUN_EXTRACT = '"toolbind extract" mends this, once its file is imported.';

function contractFindings(tools: readonly Tool[], { contract, update }: CheckOptions): Finding[] {
  if (contract === undefined) return [];
  if (!update && !existsSync(contract)) {
    return [
      {
        level: 'error',
        message: `${contract} does not exist. Write it with --update, and commit it.`,
      },
    ];
  }
  const changes = contractChanges(contract, tools);
  if (update) {
    writeContract(contract, tools);
    printMessage(`Wrote ${count(tools.length, 'tool')} to ${contract}.`);
  } else if (changes.length > 0) {
    printMessage(`The tools differ from ${contract}. If that is meant, add --update.`);
  }
  return changes.map((message) => ({ level: update ? 'note' : 'error', message }));
}

function descriptionFindings(info: ToolInfo): Finding[] {
  const undescribed = Object.entries(propertiesOf(info.parameters)).filter(
    ([, schema]) => !isRecord(schema) || !schema.description,
  );
  const problems = [
    ...(hasWeakDescription(info)
      ? ['the description is missing or very short. Say what the tool does and when to use it.']
      : []),
    ...undescribed.map(([name]) => `the parameter "${name}" has no description.`),
  ];
  return problems.map((problem) => ({ level: 'warning', message: `${info.name}: ${problem}` }));
}

/** What a tool needs from whoever calls it, and what cannot be checked before it is called. */
function behaviourFindings({ info, ask, external, checkOutput }: Tool): Finding[] {
  const notes = [
    ask &&
      'it may ask a question, whose schema is checked only when it is asked. Where nobody can answer, the call is denied.',
    external &&
      'it runs in the client. Under toolbind call and MCP it is denied, unless approve gives its result.',
    info.output &&
      !checkOutput &&
      'its output is described but not checked, so MCP gets no outputSchema. Declare output to have both.',
  ];
  return notes.flatMap((note) =>
    note ? [{ level: 'note', message: `${info.name}: ${note}` }] : [],
  );
}

/** What a provider would refuse. Strict mode is a choice, so it is an error only if `strict`. */
function refusals(infos: ToolInfo[], format: FormatName, strict: boolean): Finding[] {
  const refused = (strict: boolean, level: Finding['level']) =>
    mistakesOf(() => FORMATS[format].describe(infos, { strict })).map((message) => ({
      level,
      message,
    }));
  return [
    ...refused(false, 'error'),
    ...(STRICT_FORMATS.includes(format) ? refused(true, strict ? 'error' : 'note') : []),
  ];
}

/** An estimate for English in JSON. Each model counts in its own way. */
const CHARACTERS_PER_TOKEN = 4;

/** Roughly how many tokens these definitions take in every request. */
function tokensOf(infos: readonly ToolInfo[]): number {
  const tokens = JSON.stringify(infos).length / CHARACTERS_PER_TOKEN;
  return Math.round(Number(tokens.toPrecision(2)));
}
