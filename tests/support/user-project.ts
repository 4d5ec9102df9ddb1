import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

export const root = resolve(__dirname, '../..');

/** Written by `npm run pretest`. */
export const tarball = join(root, `build/toolbind-${require('../../package.json').version}.tgz`);

/** `name@version` of a package as this checkout has it installed. */
export function pinned(name) {
  return `${name}@${require(join(root, 'node_modules', name, 'package.json')).version}`;
}

/** A folder outside the checkout in which toolbind is installed as a user would install it. */
export function userProject({ install = [], from = tarball, manifest = {}, flags = [] } = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'toolbind-')));
  const project = {
    folder,
    write(files) {
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        const text = typeof content === 'string' ? content : JSON.stringify(content);
        writeFileSync(join(folder, name), text);
      }
    },
    /** Runs a program in the folder and gives its `status`, `stdout` and `stderr`. */
    run: (command, args, options = {}) =>
      spawnSync(command, args, { cwd: folder, encoding: 'utf8', ...options }),
    /** Runs a program that must succeed, and gives its `stdout`. */
    output(command, args, options = {}) {
      const { status, stdout, stderr } = project.run(command, args, options);
      if (status !== 0) throw new Error(`${command} ${args.join(' ')}:\n${stdout}${stderr}`);
      return stdout;
    },
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
  project.write({ 'package.json': { private: true, ...manifest } });
  project.output('npm', [
    'install',
    '--prefer-offline',
    '--no-audit',
    '--no-fund',
    ...flags,
    from,
    ...install,
  ]);
  return project;
}
