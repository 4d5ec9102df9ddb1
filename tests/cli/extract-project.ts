import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, TSC } from '../support/user-project';
import { commandProject } from './command-project';

export const OUT = 'src/tools.generated.ts';
const OPTIONS = {
  ...{ target: 'ES2022', module: 'nodenext', rootDir: 'src', outDir: 'dist', lib: ['ES2022'] },
  ...{
    strict: true,
    skipLibCheck: true,
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
  },
};

/** A package of its own inside the project, with sources copied from the checkout or given. */
function appIn(project, folder, sources, { type = 'commonjs', options = {} } = {}) {
  const path = (name) => join(project.folder, folder, name);
  const write = (files) =>
    project.write(
      Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text])),
    );
  const compilerOptions = { ...OPTIONS, ...options };
  write({ 'package.json': { type }, 'tsconfig.json': { compilerOptions, include: ['src'] } });
  const filter = (file) => !/generated\.ts$|tsconfig\.json$/.test(file);
  if (typeof sources === 'string')
    cpSync(join(root, sources), path('src'), { recursive: true, filter });
  else write(sources);
  const node = (...args) => project.output(process.execPath, args, { cwd: path('.') });
  return {
    ...{ path, write, node },
    read: (name) => readFileSync(path(name), 'utf8'),
    toolbind: (...args) => project.toolbind(args, { folder }),
    tsc: () => node(TSC[6]),
    tsx: (file) => node('--import', 'tsx', file),
  };
}

/** A project with what `toolbind extract` needs, for the enclosing file. `app` adds a package to it. */
export function useExtractProject() {
  const project = {};
  beforeAll(
    () => void Object.assign(project, commandProject(['ts-morph', 'tsx', '@types/node', 'rxjs'])),
  );
  afterAll(() => project.remove());
  return { project, app: (...args) => appIn(project, ...args) };
}

export const toolClass = (name, signature) => `import { Tool } from 'toolbind';
export class ${name} {
  /** Greets somebody by name. */
  @Tool() ${signature} { return 'Hello'; }
}`;
