import { spawnSync } from 'node:child_process';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeSpec } from '../../support/child-process';
import { describeWithPostgres } from '../../support/postgres-server';
import { TSC } from '../../support/user-project';

/** What the tests of one version of Nest compile, into `build/nest`. */
export const SOURCES = ['tests/hosts/nestjs/specs', 'samples/nestjs', 'samples/nest-routes'];

const WITH_DATABASE = require.resolve('../../support/postgres.cjs');
const specs = readdirSync(join(__dirname, 'specs'))
  .filter((file) => file.endsWith('.spec.ts'))
  .map((file) => file.replace('.spec.ts', ''));

/** The tests of the Nest that the folder `cwd` finds. `main` is the path of toolbind's command. */
export function nestContract(cwd, main) {
  const node = (...args) => spawnSync(process.execPath, args, { cwd, encoding: 'utf8' });
  const spec = (name) => `build/nest/${SOURCES[0]}/${name}.spec.js`;
  const compilation = node(TSC[7], '-p', SOURCES[0]);

  it("the specs and the samples fit Nest's types", () => {
    expect(compilation).toMatchObject({ status: 0, stdout: '' });
  });

  it('the sample serves 100 users at once, each with their own basket and rights', () => {
    const expected = Array.from({ length: 100 }, (_, n) =>
      [
        `user-${n}`,
        'Added.',
        n % 10 ? 'Error: The user may not make this call. It did not run.' : `SKU-${n} is free.`,
        JSON.stringify({ owner: `user-${n}`, items: [{ sku: `SKU-${n}`, quantity: 2 }] }),
      ].join(' | '),
    );
    const stdout = `${expected.join('\n')}\n`;
    expect(node('build/nest/samples/nestjs/main.js')).toMatchObject({ status: 0, stdout });
  });

  for (const name of specs) if (name !== 'differential') describeSpec(spec(name), { cwd });

  it("the command lists and checks an application's tools without starting it, and runs none", () => {
    const module = 'build/nest/samples/nest-routes/app.module.js';
    const { stdout } = node(main, 'list', module, '--format', 'anthropic');
    expect(JSON.parse(stdout)).toHaveLength(10);
    expect(node(main, 'check', module, '--no-source').status).toBe(0);
    expect(node(main, 'call', module, 'countNotes').stderr).toMatch(/has the Nest route/);
  });

  it('a contract fails once a route has lost its serializer', () => {
    const module = 'build/nest/samples/nest-routes/app.module.js';
    const file = 'build/nest/tools.json';
    const check = (path, ...more) =>
      node(main, 'check', path, '--no-source', '--contract', file, ...more);
    rmSync(join(cwd, file), { force: true });
    expect(check(module, '--update').status).toBe(0);
    writeFileSync(
      join(cwd, 'build/nest/without-serializer.js'),
      `module.exports = require('./samples/nest-routes/app.module.js');
       const { UsersController } = require('./samples/nest-routes/users.controller.js');
       Reflect.deleteMetadata('__interceptors__', UsersController);`,
    );
    expect(check('build/nest/without-serializer.js')).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/renameUser: serializers was .*takes a protection away/),
    });
  });

  describeWithPostgres('with a database', () => {
    describeSpec(spec('differential'), { cwd, through: [WITH_DATABASE] });

    it('the sample of routes runs', () => {
      const stdout = expect.stringMatching(
        /^addNote ok .*\[card\].*\nshowNote error .*Forbidden.*\ndeleteUser error .*Forbidden/,
      );
      const run = node(WITH_DATABASE, 'build/nest/samples/nest-routes/main.js');
      expect(run).toMatchObject({ status: 0, stdout });
    });
  });
}
