import { inspect } from 'node:util';
import { ToolDefinitionError } from '../core/errors';
import { printMessage } from './terminal';

/** What the command's exit status means. */
export const EXIT = {
  ok: 0,
  /** The command ran, and found something wrong: a definition, a call, a stale file. */
  failed: 1,
  /** The command could not run: wrong arguments, or a file that cannot be loaded. */
  unusable: 2,
} as const;

/** A user's mistake. Its message is all they need, so it is printed without a stack trace. */
export class CommandError extends Error {
  constructor(
    message: string,
    readonly exitCode: number = EXIT.unusable,
  ) {
    super(message);
  }
}

/** Says what went wrong. Only a bug gets a stack trace. */
export function printError(error: unknown): void {
  const isMistake = error instanceof CommandError || error instanceof ToolDefinitionError;
  printMessage(isMistake ? `error: ${error.message}` : inspect(error));
}
