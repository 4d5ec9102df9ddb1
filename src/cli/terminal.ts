import { Console } from 'node:console';
import { Writable } from 'node:stream';
import { inspect } from 'node:util';
import { ToolDefinitionError } from '../core/errors';
import { reserveStdout } from '../hosts/mcp/reserve-stdout';
import { asEscapes } from '../runtime/messages';

let stdout: Writable = process.stdout;

/** What a terminal would act on, except tabs and line breaks. */
const CONTROLS = /\r(?!\n)|[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069]/gu;

/** `text` with its control characters spelled out. JSON stays the same JSON. */
export function inert(text: string): string {
  return text.replace(CONTROLS, asEscapes);
}

/** Rows in aligned columns. Each cell is inert, and on one line. */
export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map((cell) => inert(cell.replace(/\s+/g, ' '))));
  const widths = cells[0]!.map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
  return cells.map((row) => line(row).join('  ').trimEnd()).join('\n');
}

/** From now on only `printData` reaches stdout. What anyone else writes there goes to stderr. */
export function keepStdoutForData(): void {
  stdout = reserveStdout().on('error', (error: NodeJS.ErrnoException) => {
    // A closed pipe is no error: a reader such as `head` has seen enough.
    if (error.code !== 'EPIPE') throw error;
  });
}

/** Sends `console` to stderr, inert: an exception that a dispatcher logs may quote the model. */
export function redirectConsole(): void {
  const messages = new Writable({
    write(chunk: Buffer, _encoding, done) {
      process.stderr.write(inert(chunk.toString()));
      done();
    },
  });
  Object.assign(console, new Console(messages));
}

/** Text as it is, anything else as JSON. A pipe gets it exactly, a terminal gets it inert. */
export function printData(data: unknown): void {
  const text = typeof data === 'string' ? data : JSON.stringify(data, bytesAsBase64, 2);
  stdout.write(`${process.stdout.isTTY ? inert(text) : text}\n`);
}

export function printMessage(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

/** Ends the process once its output has left: a tool module may keep connections open. */
export async function exit(code: number): Promise<never> {
  await new Promise((flushed) => stdout.write('', flushed));
  await new Promise((flushed) => process.stderr.write('', flushed));
  process.exit(code);
}

/** Writes a Buffer in base64, as Bedrock's JSON has the images that its SDK takes as bytes. */
function bytesAsBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  return Buffer.isBuffer(original) ? original.toString('base64') : value;
}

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
