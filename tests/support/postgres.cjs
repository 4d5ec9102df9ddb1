// Starts Postgres for a test. As a program, it runs Node with the given arguments and DATABASE_URL.
const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const {
  chownSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  writeFileSync,
} = require('node:fs');
const { createServer } = require('node:net');
const { tmpdir } = require('node:os');
const { delimiter, join } = require('node:path');

const PATH = (process.env.PATH ?? '').split(delimiter);
/** Debian keeps the server's programs off the PATH. */
const DEBIAN = '/usr/lib/postgresql';
const bin = [
  ...PATH,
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

function launch({ folder, port }, settings) {
  const args = ['-D', folder, '-h', '127.0.0.1', '-p', `${port}`, '-k', '', '-F'];
  args.push(...Object.entries(settings).map(([name, value]) => `--${name}=${value}`));
  const child = spawn(join(bin, 'postgres'), args, {
    ...optionsIn(folder),
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  return whenLogged(child, /ready to accept connections/);
}

function whenLogged(child, readiness) {
  return new Promise((resolve, reject) => {
    let log = '';
    const read = (chunk) => {
      if (!readiness.test((log += chunk))) return;
      child.stderr.off('data', read).resume();
      resolve(child);
    };
    child.stderr.on('data', read);
    child
      .on('error', reject)
      .on('exit', () => reject(new Error(`${child.spawnfile} ended:\n${log}`)));
  });
}

/** A new server on a free loopback port. */
async function startPostgres(settings = {}) {
  if (!bin) throw new Error('These tests need initdb and postgres on the PATH.');
  const folder = mkdtempSync(join(tmpdir(), 'toolbind-postgres-'));
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const args = ['-D', folder, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  execFileSync(join(bin, 'initdb'), args, optionsIn(folder));
  const port = await freePort();
  let child;
  const server = {
    ...{ folder, port, url: `postgres://postgres@127.0.0.1:${port}/postgres` },
    start: async () => void (child = await launch(server, settings)),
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

const pgBouncer = [...PATH, '/usr/sbin']
  .map((folder) => join(folder, 'pgbouncer'))
  .find(existsSync);

/** A PgBouncer in front of a server. In transaction mode, each transaction may get another session. */
async function startPgBouncer({ folder, port: serverPort }) {
  const [port, file] = [await freePort(), join(folder, 'pgbouncer.ini')];
  const settings = [
    ...['[databases]', `postgres = host=127.0.0.1 port=${serverPort} user=postgres`],
    ...['[pgbouncer]', 'listen_addr = 127.0.0.1', `listen_port = ${port}`, 'unix_socket_dir ='],
    ...['auth_type = any', 'pool_mode = transaction', 'default_pool_size = 8'],
    ...['server_round_robin = 1', 'server_login_retry = 1'],
  ];
  writeFileSync(file, settings.join('\n'));
  const options = { ...optionsIn(folder), stdio: ['ignore', 'ignore', 'pipe'] };
  const child = await whenLogged(spawn(pgBouncer, [file], options), /process up/);
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    stop: () => (child.kill('SIGKILL'), once(child, 'exit')),
  };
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

module.exports = { bin, pgBouncer, startPgBouncer, startPostgres };
if (require.main === module) runWithDatabase(process.argv.slice(2));
