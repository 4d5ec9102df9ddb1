import { execFileSync } from 'node:child_process';
import { interleaved, printTable } from './measure';

/** Each measurement is the first thing that a new process does. */
const inProcess =
  (...args: string[]) =>
  () =>
    Number(execFileSync(process.execPath, args, { cwd: __dirname, encoding: 'utf8' }));

const IMPORTS = [
  'toolbind',
  '@openai/agents',
  'ai',
  '@langchain/core/tools',
  '@modelcontextprotocol/server',
];

export async function startUp(): Promise<void> {
  const load = (name: string) =>
    inProcess('-p', `const t = performance.now(); require('${name}'); performance.now() - t`);
  const imports = await interleaved(11, IMPORTS.map(load));
  printTable('Import time', [
    ['', 'require()'],
    ...IMPORTS.map((name, row) => [`\`${name}\``, `${imports[row]!.toFixed(0)} ms`]),
  ]);

  const sizes = ['1000', '10000'];
  const rows = [];
  for (const size of sizes) {
    const times = await interleaved(
      5,
      ['toolbind', 'zod'].map((who) => inProcess('describe-once.js', who, size)),
    );
    rows.push([Number(size).toLocaleString('en'), ...times.map((ms) => `${ms.toFixed(0)} ms`)]);
  }
  printTable('First description', [['Tools', 'toolbind', "zod's JSON Schema export"], ...rows]);
}
