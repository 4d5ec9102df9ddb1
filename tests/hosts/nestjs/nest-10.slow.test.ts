import { installedProject } from '../../support/installs';
import { nestContract, SOURCES } from './contract';

describe('on Nest 10', () => {
  const project = installedProject('oldest');
  project.copy(...SOURCES);
  nestContract(project.folder, '../node_modules/toolbind/dist/src/cli/main.js');
});
