// Starts Postgres for a test. As a program, it runs Node with the given arguments and DATABASE_URL.
const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } = require('node:fs');
const { createServer } = require('node:net');
const { tmpdir } = require('node:os');
const { delimiter, join } = require('node:path');

/** Debian keeps the server's programs off the PATH. */
const DEBIAN = '/usr/lib/postgresql';
const bin = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((major) => join(DEBIAN, major, 'bin')) : []),
].find((folder) => existsSync(join(folder, 'initdb')));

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

/** A new server on a free loopback port. */
async function startPostgres() {
  if (!bin) throw new Error('These tests need initdb and postgres on the PATH.');
  const folder = mkdtempSync(join(tmpdir(), 'toolbind-postgres-'));
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const args = ['-D', folder, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  execFileSync(join(bin, 'initdb'), args, optionsIn(folder));
  const port = await freePort();
  let child;
  const server = {
    ...{ folder, port, url: `postgres://postgres@127.0.0.1:${port}/postgres` },
    start: async () => void (child = await launch(server)),
    /** Ends every process at once, without a checkpoint. SIGKILL would leave the backends alive. */
    async crash() {
      if (child.exitCode !== null || child.signalCode !== null) return;
      child.kill('SIGQUIT');
      await once(child, 'exit');
    },
    async remove() {
      await server.crash();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}

async function runWithDatabase(args) {
  const server = await startPostgres();
  const env = { ...process.env, DATABASE_URL: server.url };
  const child = spawn(process.execPath, args, { env, stdio: 'inherit' });
  process.on('SIGTERM', () => child.kill());
  const [status] = await once(child, 'exit');
  await server.remove();
  process.exitCode = status ?? 1;
}

module.exports = { bin, startPostgres };
if (require.main === module) runWithDatabase(process.argv.slice(2));
