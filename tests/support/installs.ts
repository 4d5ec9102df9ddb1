// The slow tests share these installs of the packed package. Each is made when it is first needed.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectIn, root } from './user-project';

/** Written by `npm run pretest:slow`. */
export const tarball = join(root, `build/toolbind-${require('../../package.json').version}.tgz`);

/** `name@version` of a package as this checkout has it installed. */
const pinned = (name) =>
  `${name}@${require(join(root, 'node_modules', name, 'package.json')).version}`;

const nest = (versions) =>
  Object.entries(versions).map(([name, version]) => `@nestjs/${name}@${version}`);

const BESIDE_NEST = [
  ...['rxjs', 'class-validator', 'class-transformer', '@types/node', '@nestjs/throttler'],
  ...['fast-check', 'graphql', 'passport', 'passport-jwt', '@types/passport-jwt', 'jsonwebtoken'],
  ...['pg', '@types/pg', 'zod'],
  ...['client', 'server', 'node'].map((name) => `@modelcontextprotocol/${name}`),
].map(pinned);

const INSTALLS = {
  /** No optional peer. */
  bare: [],
  /** The oldest hosts that are supported. */
  oldest: [
    ...nest({ common: '10.4.22', core: '10.4.22', swagger: '8.1.1', 'mapped-types': '2.1.1' }),
    ...nest({ 'platform-express': '10.4.22', 'platform-fastify': '10.4.22' }),
    ...nest({ passport: '11', graphql: '12.2.2' }),
    ...BESIDE_NEST,
    ...['ai@6.0.347', 'bullmq@5.77.0'],
  ],
  /** The Nest between the oldest and the current one, and MCP's conformance suites. */
  between: [
    ...nest({ common: '11.2.14', core: '11.2.14', swagger: '11.4.8', 'mapped-types': '2.1.1' }),
    ...nest({ 'platform-express': '11.2.14', 'platform-fastify': '11.2.8' }),
    ...nest({ passport: '11', graphql: '13.4.5' }),
    ...BESIDE_NEST,
    'suite-2025-11-25@npm:@modelcontextprotocol/conformance@0.1.16',
    'suite-2026-07-28@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12',
  ],
  /** Hosts that toolbind refuses. */
  'too-old': [
    ...nest({ common: '9.4.3', core: '9.4.3' }),
    ...['reflect-metadata@0.1.14', pinned('rxjs'), 'ai@5.0.299', 'bullmq@5.76.0'],
    ...['@langchain/core@0.3.80', '@modelcontextprotocol/server@2.0.0', 'ts-morph@26.0.0'],
  ],
};

export const NPM_INSTALL = ['install', '--prefer-offline', '--no-audit', '--no-fund'];

/** The folder of a shared install, which no test may change. The first worker to ask makes it. */
export function installed(name) {
  if (!process.env.TOOLBIND_INSTALLS) throw new Error('Only a *.slow.test.ts file may install.');
  const folder = join(process.env.TOOLBIND_INSTALLS, name);
  const outcome = join(folder, 'outcome');
  if (claim(folder)) {
    writeFileSync(`${outcome}.partial`, install(folder, INSTALLS[name]));
    renameSync(`${outcome}.partial`, outcome);
  }
  // The wait blocks, because a spec runs while jest collects the tests, which cannot await.
  while (!existsSync(outcome)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  const failure = readFileSync(outcome, 'utf8');
  if (failure) throw new Error(failure);
  return folder;
}

function claim(folder) {
  try {
    mkdirSync(folder);
    return true;
  } catch (error) {
    if (error.code === 'EEXIST') return false;
    throw error;
  }
}

/** Gives the message of a failure, or an empty string. */
function install(folder, packages) {
  try {
    writeFileSync(join(folder, 'package.json'), '{ "private": true }');
    const args = [...NPM_INSTALL, '--ignore-scripts', tarball, ...packages];
    execFileSync('npm', args, { cwd: folder, stdio: 'pipe' });
    return '';
  } catch (error) {
    return String(error);
  }
}

/** A project of a test's own inside a shared install, whose packages it finds as in a workspace. */
export const installedProject = (name, manifest = {}) => projectIn(installed(name), manifest);
