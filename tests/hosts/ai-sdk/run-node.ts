import { spawnSync } from 'node:child_process';
import { root } from '../../support/user-project';

/** The output of a program that must succeed. It finds the built package by its name. */
export function runNode(...args) {
  const env = { ...process.env, LANGSMITH_TRACING: 'false', LANGCHAIN_TRACING_V2: 'false' };
  const options = { cwd: root, env, encoding: 'utf8' as const, timeout: 120_000 };
  const { status, stdout, stderr } = spawnSync(process.execPath, args, options);
  if (status !== 0) throw new Error(`node ${args.join(' ')}:\n${stdout}${stderr}`);
  return stdout;
}

export const ALL_PASSED = /# pass [1-9]\d*\n# fail 0\n# cancelled 0\n/;

/** What every sample in samples/frameworks prints. */
export const TRANSCRIPT = `call_1 {"id":"A-1042","sku":"LAMP-7","status":"paid","notes":[]}
call_2 12
call_3 Error: speed: expected one of "standard" or "express", got "fast".
call_4 Order A-1042 ships express to Cork, IE.
call_5 Noted.
call_6 {"id":"A-1042","sku":"LAMP-7","status":"shipped","notes":["Upgraded to express."],"shipping":"express to Cork, IE"}
Order A-1042 is on its way.
`;
