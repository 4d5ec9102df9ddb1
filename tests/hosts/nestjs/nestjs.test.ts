import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describeWithPostgres, usePostgres } from '../../support/postgres-server';
import { pinned, root, userProject } from '../../support/user-project';

const NEST = [
  'common',
  'core',
  'platform-express',
  'swagger',
  'mapped-types',
  'platform-fastify',
  'passport',
];
const nest = (...versions) => versions.map((version, index) => `@nestjs/${NEST[index]}@${version}`);
const VERSIONS = {
  10: nest('10.4.22', '10.4.22', '10.4.22', '8.1.1', '2.1.1', '10.4.22', '11'),
  11: nest('11.2.14', '11.2.14', '11.2.14', '11.4.8', '2.1.1', '11.2.8', '11'),
  12: NEST.map((name) => pinned(`@nestjs/${name}`)),
};
const GRAPHQL = { 10: '12.2.2', 11: '13.4.5', 12: '14.2.2' };
const SHARED = [
  ...[
    'rxjs',
    'class-validator',
    'class-transformer',
    '@types/node',
    '@nestjs/throttler',
    'fast-check',
  ],
  ...['passport', 'passport-jwt', '@types/passport-jwt', 'jsonwebtoken', 'pg', '@types/pg'],
  ...['client', 'server', 'node'].map((name) => `@modelcontextprotocol/${name}`),
].map(pinned);

// Jest cannot load Nest 12, so the specs are compiled by tsc and run by Node's own test runner.
const specs = readdirSync(join(__dirname, 'specs')).filter(
  (file) => file.endsWith('.spec.ts') && file !== 'differential.spec.ts',
);

describe.each(Object.entries(VERSIONS))('on Nest %s', (major, packages) => {
  let project;

  beforeAll(() => {
    project = userProject({
      install: [...packages, ...SHARED, `@nestjs/graphql@${GRAPHQL[major]}`, 'graphql@16.15.0'],
      manifest: { scarfSettings: { enabled: false } },
    });
    cpSync(join(__dirname, 'specs'), join(project.folder, 'specs'), { recursive: true });
    cpSync(join(root, 'samples/nestjs'), join(project.folder, 'sample'), { recursive: true });
    cpSync(join(root, 'samples/nest-routes'), join(project.folder, 'routes-sample'), {
      recursive: true,
    });
    const compilerOptions = {
      target: 'ES2022',
      module: 'node20',
      types: ['node'],
      strict: true,
      noImplicitAny: false,
      strictPropertyInitialization: false,
      skipLibCheck: true,
      experimentalDecorators: true,
      emitDecoratorMetadata: true,
    };
    project.write({ 'tsconfig.json': { compilerOptions } });
    project.output(process.execPath, [join(root, 'node_modules/typescript/bin/tsc')]);
  });
  afterAll(() => project?.remove());

  it('the sample serves 100 users at once, each with their own basket and rights', () => {
    const expected = Array.from({ length: 100 }, (_, n) =>
      [
        `user-${n}`,
        'Added.',
        n % 10 ? 'Error: The user may not make this call. It did not run.' : `SKU-${n} is free.`,
        JSON.stringify({ owner: `user-${n}`, items: [{ sku: `SKU-${n}`, quantity: 2 }] }),
      ].join(' | '),
    );
    const output = project.output(process.execPath, ['sample/main.js']);
    expect(output.trim().split('\n')).toEqual(expected);
  });

  it.each(specs)('%s passes', (spec) => {
    const args = ['--test-reporter=tap', `specs/${spec.replace(/ts$/, 'js')}`];
    expect(project.output(process.execPath, args)).toMatch(/# pass [1-9]\d*\n# fail 0\n/);
  });

  const toolbind = (...args) =>
    project.run(process.execPath, ['node_modules/toolbind/dist/src/cli/main.js', ...args]);

  it("the command lists and checks an application's tools without starting it, and runs none", () => {
    const module = 'routes-sample/app.module.js';
    const { stdout } = toolbind('list', module, '--format', 'anthropic');
    expect(JSON.parse(stdout)).toHaveLength(10);
    expect(toolbind('check', module).status).toBe(0);
    expect(toolbind('call', module, 'countNotes').stderr).toMatch(/has the Nest route/);
  });

  describeWithPostgres('with a database', () => {
    const postgres = usePostgres();
    const node = (...args) =>
      project.output(process.execPath, args, {
        env: { ...process.env, DATABASE_URL: postgres.url },
      });

    it("a route's tool does what its request does", () => {
      expect(node('--test-reporter=tap', 'specs/differential.spec.js')).toMatch(
        /# pass 10\n# fail 0\n/,
      );
    });

    it('the sample of routes runs', () => {
      expect(node('routes-sample/main.js')).toMatch(
        /^addNote ok .*\[card\].*\nshowNote error .*Forbidden.*\ndeleteUser error .*Forbidden/,
      );
    });
  });
});
