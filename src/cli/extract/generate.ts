import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { messageOf } from '../../core/errors';
import { count } from '../../schema/describe-value';
import { CommandError, EXIT } from '../command-error';
import { printMessage } from '../terminal';
import { earlyDispatchers } from './early-dispatchers';
import { Extraction } from './extraction';
import { importPaths } from './import-paths';
import type { Sources } from './open-project';
import { HEADER, printFile } from './print-file';
import { located } from './problem';
import { readTools } from './read-tools';

/** Brings the generated file up to date or, with `check`, only says whether it is. */
export function generate(sources: Sources, out: string, check = false): void {
  const shown = relative('.', out);
  const before = readGenerated(out, shown);
  // A file of an older version still works, so an update of toolbind alone fails no check.
  const isOlder = check && before?.includes('\n  version: 1,\n');
  const { text, tools } = extract(sources, out, isOlder ? 1 : undefined);
  if (text === before) return printMessage(`${shown} is up to date.`);
  if (check) {
    const state = before === undefined ? 'does not exist' : 'is stale';
    throw new CommandError(
      `${shown} ${state}. Run "toolbind extract" without --check.`,
      EXIT.failed,
    );
  }
  onFile(shown, () => {
    mkdirSync(dirname(out), { recursive: true });
    writeFileSync(out, text);
  });
  printMessage(`Wrote ${count(tools, 'tool')} to ${shown}.`);
}

function extract(sources: Sources, out: string, version?: number): { text: string; tools: number } {
  refuse(sources.syntaxErrors);
  const found = new Extraction(sources);
  const { tools, problems } = readTools(found);
  refuse(problems);
  if (tools.length === 0) {
    refuse([
      `found no @Tool method of an exported class in ${count(sources.files.length, 'file')}. ` +
        'Check that --project includes your sources, and that they can import "toolbind".',
    ]);
  }
  const unexported = [...found.unexported.values()].map(({ node, message }) =>
    located(node, `${message} Until then, only its decorators describe it.`),
  );
  for (const warning of [...unexported, ...earlyDispatchers(found, out)]) {
    printMessage(`warning: ${warning}`);
  }
  return { text: printFile(tools, found, importPaths(sources, out), version), tools: tools.length };
}

function refuse(problems: string[]): void {
  if (problems.length > 0) throw new CommandError(problems.join('\nerror: '), EXIT.failed);
}

function readGenerated(out: string, shown: string): string | undefined {
  if (!existsSync(out)) return undefined;
  // Git may have checked it out with other line endings.
  const text = onFile(shown, () => readFileSync(out, 'utf8')).replaceAll('\r\n', '\n');
  if (text.includes(HEADER) || text.trim() === '') return text;
  throw new CommandError(`${shown} was not written by "toolbind extract". Choose another --out.`);
}

function onFile<T>(shown: string, access: () => T): T {
  try {
    return access();
  } catch (error) {
    throw new CommandError(`${shown} cannot be used: ${messageOf(error)}`);
  }
}
