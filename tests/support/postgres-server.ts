import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { Pool } from 'pg';
import { describeIf } from './corpus';

/** Debian keeps the server's programs off the PATH. */
const DEBIAN = '/usr/lib/postgresql';
const bin = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((major) => join(DEBIAN, major, 'bin')) : []),
].find((folder) => existsSync(join(folder, 'initdb')));

export const describeWithPostgres = describeIf(bin);

/** Postgres refuses to run as root. */
const NOBODY = 65534;
const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await new Promise((resolve) => probe.close(resolve));
  return port;
}

/** The C locale also keeps the log, which `launch` reads, in English. */
const optionsIn = (folder) => ({ ...user, cwd: folder, env: { LC_ALL: 'C' } });

function launch({ folder, port }) {
  const args = ['-D', folder, '-h', '127.0.0.1', '-p', `${port}`, '-k', '', '-F'];
  const child = spawn(join(bin, 'postgres'), args, {
    ...optionsIn(folder),
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  return new Promise((resolve, reject) => {
    let log = '';
    child.stderr.on('data', (chunk) => {
      if (/ready to accept connections/.test((log += chunk))) resolve(child);
    });
    child.on('error', reject).on('exit', () => reject(new Error(`postgres ended:\n${log}`)));
  });
}

/** A Postgres server on a free loopback port for the enclosing `describe`, with a pool of it. */
export function usePostgres() {
  let child;
  const postgres = {
    /** Ends every process at once, without a checkpoint. SIGKILL would leave the backends alive. */
    async crash() {
      if (!child || child.exitCode !== null || child.signalCode !== null) return;
      child.kill('SIGQUIT');
      await once(child, 'exit');
    },
    start: async () => void (child = await launch(postgres)),
  };
  beforeAll(async () => {
    if (!bin) throw new Error('These tests need initdb and postgres on the PATH.');
    const folder = (postgres.folder = mkdtempSync(join(tmpdir(), 'toolbind-postgres-')));
    if (user.uid) chownSync(folder, user.uid, user.gid);
    const args = ['-D', folder, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
    execFileSync(join(bin, 'initdb'), args, optionsIn(folder));
    postgres.port = await freePort();
    postgres.url = `postgres://postgres@127.0.0.1:${postgres.port}/postgres`;
    await postgres.start();
    postgres.pool = new Pool({ connectionString: postgres.url }).on('error', () => {});
  });
  afterAll(async () => {
    await postgres.pool?.end();
    await postgres.crash();
    if (postgres.folder) rmSync(postgres.folder, { recursive: true, force: true });
  });
  return postgres;
}
