import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const folder = process.env.TOOLBIND_CORPUS;

/** `describe`, or a visible skip where something optional is missing. CI skips nothing. */
export function describeIf(available) {
  return available || process.env.CI ? describe : describe.skip;
}

export const describeWithCorpus = describeIf(folder);

/** The lines of one public data file. Call it inside a test or hook, which a skip never runs. */
export function readCorpus(file) {
  if (!folder) throw new Error('Set TOOLBIND_CORPUS to the folder of the public test data.');
  const lines = readFileSync(join(folder, file), 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}
