import { join } from 'node:path';
import { userProject } from '../support/user-project';

/** A user's project, with a way to run the installed command in it or in one of its folders. */
export function commandProject(install = []) {
  const project = userProject({ install });
  const bin = join(project.folder, 'node_modules/.bin/toolbind');
  const toolbind = (args, { folder = '.', node = [], ...options } = {}) =>
    project.run(process.execPath, [...node, bin, ...args], {
      cwd: join(project.folder, folder),
      ...options,
    });
  return { ...project, bin, toolbind };
}
