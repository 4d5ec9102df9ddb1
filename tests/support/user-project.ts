import { spawnSync } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

export const root = resolve(__dirname, '../..');

/** The compilers, for Node to run. Version 7 takes a tenth of the time, so `npm test` uses it. */
export const TSC = {
  6: join(root, 'node_modules/typescript/bin/tsc'),
  7: join(root, 'node_modules/typescript7/bin/tsc'),
};

/** A new project inside the folder `parent`, with ways to write files and run programs in it. */
export function projectIn(parent, manifest = {}) {
  const folder = realpathSync(mkdtempSync(join(parent, 'toolbind-')));
  const project = {
    folder,
    write(files) {
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        const text = typeof content === 'string' ? content : JSON.stringify(content);
        writeFileSync(join(folder, name), text);
      }
    },
    /** Copies files or folders of the checkout to the same paths in the project. */
    copy(...paths) {
      for (const path of paths) cpSync(join(root, path), join(folder, path), { recursive: true });
    },
    /** Makes packages of the checkout available, as if they were installed. */
    link(...names) {
      for (const name of names) {
        const link = join(folder, 'node_modules', name);
        mkdirSync(dirname(link), { recursive: true });
        symlinkSync(join(root, 'node_modules', name), link);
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
  return project;
}

/**
 * A folder outside the checkout with the built toolbind, what it depends on, and `packages`.
 * Nothing is installed. toolbind is a copy, since through a link it would find every host.
 */
export function userProject({ packages = [], manifest = {} } = {}) {
  const project = projectIn(tmpdir(), manifest);
  for (const path of ['package.json', 'dist']) {
    const copy = join(project.folder, 'node_modules/toolbind', path);
    cpSync(join(root, path), copy, { recursive: true });
  }
  const { dependencies, peerDependencies, peerDependenciesMeta } = require('../../package.json');
  const peers = Object.keys(peerDependencies).filter((name) => !peerDependenciesMeta[name]);
  project.link(...new Set([...Object.keys(dependencies), ...peers, ...packages]));
  return project;
}
