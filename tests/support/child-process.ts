// Jest cannot load the AI SDK or Nest 12, so they run in child processes, on the built package.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { root, TSC } from './user-project';

function spawnNode(args, cwd = root) {
  const env = { ...process.env, LANGSMITH_TRACING: 'false', LANGCHAIN_TRACING_V2: 'false' };
  return spawnSync(process.execPath, args, { cwd, env, encoding: 'utf8', timeout: 170_000 });
}

/** The output of a program that must succeed. It finds the built package by its name. */
export function runNode(...args) {
  const { status, stdout, stderr } = spawnNode(args);
  if (status !== 0) throw new Error(`node ${args.join(' ')}:\n${stdout}${stderr}`);
  return stdout;
}

/** What the compiler says of one file that uses the built package. */
export function typeErrorsIn(file, tsc = TSC[7]) {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node';
  return runNode(tsc, ...flags.split(' '), file);
}

/**
 * Runs a file of `node:test` cases, and reports each as a test of its own. It runs at once, while
 * jest collects the tests, since only then can tests be added. `through` is a program that starts it.
 */
export function describeSpec(file, { cwd = root, through = [] } = {}) {
  describe(basename(file), () => {
    const { cases, ended, status, output } = runSpec(file, cwd, through);
    for (const { name, failure, skipped } of cases) {
      (skipped ? it.skip : it)(name, () => {
        if (failure) throw new Error(failure);
      });
    }
    const isExplained = status === 0 || cases.some(({ failure }) => failure);
    if (ended && cases.length > 0 && isExplained) return;
    it('runs to its end', () => {
      throw new Error(`It ended with status ${status} after ${cases.length} cases:\n${output}`);
    });
  });
}

function runSpec(file, cwd, through) {
  const folder = mkdtempSync(join(tmpdir(), 'toolbind-spec-'));
  const report = join(folder, 'cases.jsonl');
  const reporter = join(__dirname, 'spec-reporter.cjs');
  const flags = [`--test-reporter=${reporter}`, `--test-reporter-destination=${report}`];
  const { status, stdout, stderr } = spawnNode([...through, ...flags, file], cwd);
  const lines = existsSync(report) ? readFileSync(report, 'utf8').split('\n').slice(0, -1) : [];
  rmSync(folder, { recursive: true });
  const cases = lines.filter((line) => line !== 'end').map((line) => JSON.parse(line));
  return { cases, ended: lines.includes('end'), status, output: stdout + stderr };
}
