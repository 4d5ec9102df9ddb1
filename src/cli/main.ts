#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { ToolDefinitionError } from '../core/errors';
import { addCallCommand } from './call';
import { addCallsCommand } from './calls';
import { addCheckCommand } from './check';
import { addExtractCommand } from './extract/command';
import { addListCommand } from './list';
import { addServeCommand } from './serve';
import { CommandError, exit, EXIT, printError } from './terminal';

const { version } = require('toolbind/package.json') as { version: string };

const program = new Command('toolbind')
  .description('Lists, checks and runs the tools that your classes declare.')
  .version(version)
  .showHelpAfterError('Add --help for usage.')
  .exitOverride();

addExtractCommand(program);
addListCommand(program);
addCallCommand(program);
addCheckCommand(program);
addServeCommand(program);
addCallsCommand(program);

program.parseAsync().catch((error: unknown) => exit(report(error)));

/** Says what went wrong, and gives the exit status. */
function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.unusable;
  printError(error);
  if (error instanceof ToolDefinitionError) return EXIT.failed;
  return error instanceof CommandError ? error.exitCode : EXIT.unusable;
}
