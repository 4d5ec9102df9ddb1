import { runNode } from '../../support/child-process';
import { root } from '../../support/user-project';
import { nestContract } from './contract';

describe('on the current Nest', () => nestContract(root, 'dist/src/cli/main.js'));

describe('an ES module starts an application', () => {
  const [core, toolbind] = ["'@nestjs/core'", "'toolbind/nestjs'"];
  const statically = [`import * as core from ${core};`, `import * as toolbind from ${toolbind};`];

  it.each([
    ['that imports Nest first', statically.join('')],
    ['that imports toolbind first', statically.toReversed().join('')],
    [
      'that imports both at the same time',
      `const [core, toolbind] = await Promise.all([import(${core}), import(${toolbind})]);`,
    ],
    [
      'whose root module calls forRoot while Nest is loading',
      `const early = import(${toolbind}).then((all) => (all.ToolbindModule.forRoot(), all));
       const [core, toolbind] = await Promise.all([import(${core}), early]);`,
    ],
  ])('%s', (_case, imports) => {
    const program = `${imports}
      const root = { module: class Root {}, imports: [toolbind.ToolbindModule.forRoot()] };
      const app = await core.NestFactory.createApplicationContext(root, { logger: ['error'] });
      console.log(app.get(toolbind.NestDispatcher) instanceof toolbind.NestDispatcher);
      await app.close();`;
    expect(runNode('--input-type=module', '-e', program)).toBe('true\n');
  });
});
