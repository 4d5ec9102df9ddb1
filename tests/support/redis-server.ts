import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { describeIf } from './corpus';

export const describeWithRedis = describeIf(spawnSync('redis-server', ['--version']).status === 0);

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await new Promise((resolve) => probe.close(resolve));
  return port;
}

function launch(args) {
  const child = spawn('redis-server', args, { stdio: ['ignore', 'pipe', 'inherit'] });
  return new Promise((resolve, reject) => {
    let log = '';
    child.stdout.on('data', (chunk) => {
      if (/Ready to accept connections/.test((log += chunk))) resolve(child);
    });
    child.on('error', reject).on('exit', () => reject(new Error(`redis-server ended:\n${log}`)));
  });
}

/** Kills a process that a test started, as a crash would. */
export async function crash(child) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill('SIGKILL');
  await once(child, 'exit');
}

/** A redis-server on a free loopback port for the enclosing `describe`, with a client of it. */
export function useRedis({ persistent = false } = {}) {
  let child, args;
  const redis = {
    crash: () => crash(child),
    start: async () => void (child = await launch(args)),
  };
  beforeAll(async () => {
    const port = await freePort();
    redis.folder = mkdtempSync(join(tmpdir(), 'toolbind-redis-'));
    redis.url = `redis://127.0.0.1:${port}`;
    args = ['--bind', '127.0.0.1', '--port', `${port}`, '--dir', redis.folder, '--save', ''];
    args.push('--appendonly', 'yes', '--appendfsync', persistent ? 'always' : 'no');
    await redis.start();
    redis.client = new Redis(redis.url).on('error', () => {});
  });
  afterAll(async () => {
    redis.client.disconnect();
    await redis.crash();
    rmSync(redis.folder, { recursive: true, force: true });
  });
  return redis;
}

/** Starts to record every command that the server gets. The returned function gives their text. */
export async function recordTraffic({ client }) {
  const monitor = await client.monitor();
  const lines = [];
  const ended = new Promise((resolve) =>
    monitor.on('monitor', (_time, args) => {
      lines.push(args.join(' '));
      if (args[1] === 'end of recording') resolve();
    }),
  );
  return async () => {
    await client.echo('end of recording');
    await ended;
    monitor.disconnect();
    return lines.join('\n');
  };
}
