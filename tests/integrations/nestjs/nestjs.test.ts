import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pinned, root, userProject } from '../../support/user-project';

const NEST = ['common', 'core', 'platform-express', 'swagger', 'mapped-types'];
const nest = (...versions) => versions.map((version, index) => `@nestjs/${NEST[index]}@${version}`);
const VERSIONS = {
  10: nest('10.4.22', '10.4.22', '10.4.22', '8.1.1', '2.1.1'),
  11: nest('11.2.14', '11.2.14', '11.2.14', '11.4.8', '2.1.1'),
  12: NEST.map((name) => pinned(`@nestjs/${name}`)),
};
const GRAPHQL = { 10: '12.2.2', 11: '13.4.5', 12: '14.2.2' };
const SHARED = ['rxjs', 'class-validator', 'class-transformer', '@types/node'].map(pinned);

// Jest cannot load Nest 12, so the specs are compiled by tsc and run by Node's own test runner.
const specs = readdirSync(join(__dirname, 'specs')).filter((file) => file.endsWith('.spec.ts'));

describe.each(Object.entries(VERSIONS))('on Nest %s', (major, packages) => {
  let project;

  beforeAll(() => {
    project = userProject({
      install: [...packages, ...SHARED, `@nestjs/graphql@${GRAPHQL[major]}`, 'graphql@16.15.0'],
      manifest: { scarfSettings: { enabled: false } },
    });
    cpSync(join(__dirname, 'specs'), join(project.folder, 'specs'), { recursive: true });
    cpSync(join(root, 'samples/nestjs'), join(project.folder, 'sample'), { recursive: true });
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
});
