import { root } from '../../support/user-project';
import { nestContract } from './contract';

describe('on the current Nest', () => nestContract(root, 'dist/src/cli/main.js'));
