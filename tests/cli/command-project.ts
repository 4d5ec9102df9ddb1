import { join } from 'node:path';
import { userProject } from '../support/user-project';

/** A user's project, with a way to run the command in it or in one of its folders. */
export function commandProject(packages = []) {
  const project = userProject({ packages });
  const bin = join(project.folder, 'node_modules/toolbind/dist/src/cli/main.js');
  const toolbind = (args, { folder = '.', node = [], ...options } = {}) =>
    project.run(process.execPath, [...node, bin, ...args], {
      cwd: join(project.folder, folder),
      ...options,
    });
  return { ...project, bin, toolbind };
}
