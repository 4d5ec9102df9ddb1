import { installedProject } from '../../support/installs';
import { nestContract, SOURCES } from './contract';

describe('on Nest 11', () => {
  const project = installedProject('between');
  project.copy(...SOURCES);
  nestContract(project.folder, '../node_modules/toolbind/dist/src/cli/main.js');
});
