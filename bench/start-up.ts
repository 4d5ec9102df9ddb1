import { execFileSync } from 'node:child_process';
import { interleaved, printTable } from './measure';

/** Each measurement is the CPU time of the first thing that a new process does. */
const inProcess =
  (...args: string[]) =>
  () =>
    Number(execFileSync(process.execPath, args, { cwd: __dirname, encoding: 'utf8' }));

const IMPORTS = [
  "require('toolbind')",
  "new (require('toolbind').Dispatcher)()",
  "require('@openai/agents')",
  "require('ai')",
  "require('@langchain/core/tools')",
  "require('@modelcontextprotocol/server')",
];

export async function startUp(): Promise<void> {
  const load = (code: string) =>
    inProcess(
      '-p',
      `const before = process.cpuUsage(); ${code};
       const { user, system } = process.cpuUsage(before); (user + system) / 1000`,
    );
  const imports = await interleaved(11, IMPORTS.map(load));
  printTable('Import time', [
    ['', 'CPU time'],
    ...IMPORTS.map((code, row) => [`\`${code}\``, `${imports[row]!.toFixed(0)} ms`]),
  ]);

  const cases = [
    ['Describing 1,000 tools', '1000'],
    ['Describing 10,000 tools', '10000'],
    ['Declaring and describing 1,000 tools', '1000', 'declaring'],
  ];
  const rows = [];
  for (const [name = '', ...args] of cases) {
    const both = ['toolbind', 'zod'].map((who) => inProcess('describe-once.js', who, ...args));
    rows.push([name, ...(await interleaved(11, both)).map((ms) => `${ms.toFixed(0)} ms`)]);
  }
  printTable('First description', [['', 'toolbind', 'zod'], ...rows]);
}
