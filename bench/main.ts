// Runs the sections named on the command line, or all, each in a process of its own.
import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';

const SECTIONS: Record<string, () => Promise<void>> = {
  overhead: async () => (await import('./overhead.js')).overhead(),
  scale: async () => (await import('./scale.js')).scale(),
  scheduling: async () => (await import('./scheduling.js')).scheduling(),
  search: async () => (await import('./search.js')).search(),
  'start-up': async () => (await import('./start-up.js')).startUp(),
  memory: async () => (await import('./memory.js')).memory(),
  recursion: async () => (await import('./memory.js')).recursion(),
  growth: async () => (await import('./growth.js')).growth(),
  'dto-growth': async () => (await import('./dto-growth.js')).dtoGrowth(),
  'mcp-import': async () => (await import('./mcp-import.js')).mcpImport(),
  scripts: async () => (await import('./scripts.js')).scripts(),
  paging: async () => (await import('./paging.js')).paging(),
  dialects: async () => (await import('./dialects.js')).dialectGrowth(),
  'nest-routes': async () => (await import('./nest-routes.js')).nestRoutes(),
  workers: async () => (await import('./workers.js')).workers(),
  stores: async () => (await import('./stores.js')).stores(),
};

const names = process.argv.slice(2);
if (names.length === 0)
  console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}`);

if (names.length === 1) {
  const section = SECTIONS[names[0]!];
  if (!section) throw new Error(`The sections are ${Object.keys(SECTIONS).join(', ')}.`);
  void section();
} else {
  for (const name of names.length > 0 ? names : Object.keys(SECTIONS)) {
    execFileSync(process.execPath, [...process.execArgv, __filename, name], { stdio: 'inherit' });
  }
}
