import { userInfo } from 'node:os';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { STATUSES } from '../extend';
import { type CallQuery, type Calls, type RecordedCall } from '../index';
import { excerpt, messageOf } from '../runtime/messages';
import { loadJournal } from './load-module';
import {
  CommandError,
  exit,
  EXIT,
  keepStdoutForData,
  printData,
  printMessage,
  table,
} from './terminal';

const MODULE = 'a file whose default export is your Dispatcher or its journal, or a promise of one';
const LONGEST_ARGUMENTS = 60;

interface Common {
  json?: boolean;
  by?: string;
}

export function addCallsCommand(program: Command): void {
  const calls = program.command('calls').description("list, deny and resolve a journal's calls");
  const command = (name: string, description: string) =>
    calls
      .command(name, { isDefault: name === 'list' })
      .description(description)
      .argument('<module>', MODULE)
      .option('--json', 'print JSON');
  const onOne = (name: string, description: string) =>
    command(name, description).argument('<ref>', "the call's ref");
  const by = new Option('--by <name>', 'who decides (default: your user name)');

  command('list', 'list calls, oldest first')
    .addOption(new Option('--status <status>', 'only calls with this status').choices(STATUSES))
    .option('--principal <id>', "only this principal's calls")
    .option('--conversation <id>', "only this conversation's calls")
    .option('--tool <name>', 'only calls to this tool')
    .option('--limit <count>', 'at most this many, up to 1000 (default: 100)', readLimit)
    .option('--cursor <cursor>', 'the page after this')
    .action(list);

  onOne('show', 'show one call').action((path: string, ref: string, options: Common) =>
    showAfter(path, options, async (journal) => {
      const call = await journal.get(ref);
      if (!call)
        throw new CommandError(`The journal has no call ${JSON.stringify(ref)}.`, EXIT.failed);
      return call;
    }),
  );

  onOne('deny', 'deny a pending call')
    .option('--reason <text>', 'what the model reads', '')
    .addOption(by)
    .action((path: string, ref: string, options: Common & { reason: string }) =>
      showAfter(path, options, (journal) =>
        journal.decide(ref, { deny: options.reason }, who(options)),
      ),
    );

  onOne('resolve', 'say what became of a call whose outcome is unknown')
    .addOption(
      new Option('--ran <result>', 'it took effect, and the model reads this').conflicts('notRun'),
    )
    .option('--not-run', 'it had no effect')
    .addOption(by)
    .action((path: string, ref: string, options: Common & { ran?: string; notRun?: true }) => {
      const { ran: result, notRun } = options;
      if (result === undefined && !notRun)
        throw new CommandError('Give --ran <result> or --not-run.');
      const outcome = notRun ? ({ ran: false } as const) : ({ ran: true, result } as const);
      return showAfter(path, options, (journal) => journal.resolve(ref, outcome, who(options)));
    });
}

async function list(path: string, options: CallQuery & Common & { conversation?: string }) {
  const { json, conversation: conversationId, ...query } = options;
  const page = await ask(path, (journal) => journal.list({ ...query, conversationId }));
  if (json) printData(page);
  else {
    if (page.calls.length > 0) printData(table([HEADINGS, ...page.calls.map(rowOf)]));
    else printMessage('No call matches.');
    if (page.next) printMessage(`There are more. Add --cursor ${page.next}.`);
  }
  await exit(EXIT.ok);
}

const HEADINGS = ['REF', 'STATUS', 'TOOL', 'PRINCIPAL', 'CREATED', 'ARGUMENTS'];

function rowOf({ ref, status, name, principal = '', createdAt, arguments: args }: RecordedCall) {
  return [
    ref,
    status,
    name,
    principal,
    createdAt.replace(/\.\d+/, ''),
    excerpt(JSON.stringify(args) ?? '', LONGEST_ARGUMENTS),
  ];
}

async function showAfter(
  path: string,
  { json }: Common,
  work: (calls: Calls) => Promise<RecordedCall>,
) {
  const call = await ask(path, work);
  const text = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));
  const rows = Object.entries({ ...call, result: call.result?.text }).filter(
    ([, value]) => value !== undefined,
  );
  printData(json ? call : table(rows.map(([name, value]) => [name, text(value)])));
  await exit(EXIT.ok);
}

async function ask<T>(path: string, work: (calls: Calls) => Promise<T>): Promise<T> {
  keepStdoutForData();
  const calls = await loadJournal(path);
  try {
    return await work(calls);
  } catch (error) {
    throw new CommandError(messageOf(error), EXIT.failed);
  }
}

function who({ by }: Common): { by: string } {
  try {
    return { by: by ?? userInfo().username };
  } catch {
    // A container often runs under a user id that has no name.
    throw new Error("This process's user has no name. Say who decides with --by.");
  }
}

function readLimit(text: string): number {
  if (/^(?:[1-9]\d{0,2}|1000)$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number from 1 to 1000.');
}
