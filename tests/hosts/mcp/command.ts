import { spawn } from 'node:child_process';
import { on } from 'node:events';
import { createInterface } from 'node:readline';

/** Starts `toolbind serve` on a free loopback port, and gives the URL that it prints. */
export async function serveOverHttp(main, args) {
  const child = spawn(process.execPath, [main, 'serve', ...args, '--port', '0']);
  const lines = [];
  for await (const [line] of on(createInterface(child.stderr), 'line', { close: ['close'] })) {
    const [, url] = /^Serving MCP at (.*)/.exec(line) ?? [];
    if (url) return { url: new URL(url), stop: () => child.kill() };
    lines.push(line);
  }
  throw new Error(`toolbind serve ended:\n${lines.join('\n')}`);
}
