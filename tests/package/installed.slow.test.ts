import { transformSync } from '@swc/core';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { installed, installedProject, NPM_INSTALL, tarball } from '../support/installs';
import { projectIn, root, TSC } from '../support/user-project';

const manifest = require('../../package.json');
const FLAGS = [
  '--target',
  'es2022',
  '--strict',
  '--experimentalDecorators',
  '--emitDecoratorMetadata',
];

let project;
const node = (...args) => project.output(process.execPath, args);
const tsc = (version, ...args) => node(TSC[version], ...args);
const bin = (name, ...args) => project.output(join(root, 'node_modules/.bin', name), args);

beforeAll(() => {
  project = installedProject('bare');
  cpSync(join(root, 'tests/fixtures/compilers'), project.folder, { recursive: true });
});

describe('the packed package', () => {
  it('gives one state to import and require, with no optional peer installed', () => {
    const optional = Object.keys(manifest.peerDependenciesMeta);
    expect(
      optional.filter((name) => existsSync(join(installed('bare'), 'node_modules', name))),
    ).toEqual([]);
    const script = `import('toolbind').then(({ registry }) => console.log(registry === require('toolbind').registry))`;
    expect(node('-e', script)).toBe('true\n');
  });

  it('loads neither Ajv, xmlbuilder2, the validators nor the engine until they are needed', () => {
    const loaded = node('-p', `require('toolbind'); Object.keys(require.cache).join('\\n')`);
    expect(loaded).toMatch('reflect-metadata');
    // Another copy of toolbind must find this one's @Exclude, even if this one is never used.
    expect(loaded).toMatch('transformer-storages.js');
    expect(loaded).not.toMatch('dispatch/batch.js');
    expect(loaded).not.toMatch('class-types.js');
    expect(loaded).not.toMatch(
      /node_modules\/(ajv|xmlbuilder2|class-validator|commander|lru-cache)/,
    );
  });

  it('installs the command', () => {
    expect(project.output('../node_modules/.bin/toolbind', ['--version'])).toBe(
      `${manifest.version}\n`,
    );
  });

  it('is clean under publint and attw', () => {
    expect(bin('publint', 'run', '--strict', tarball)).toMatch('All good');
    expect(bin('attw', tarball, '--no-definitely-typed')).toMatch('No problems found');
  });

  it.each([
    ['node16', 'node16'],
    ['bundler', 'esnext'],
    ['node10', 'commonjs'],
  ])('has types under %s resolution that need no other package', (resolution, module) => {
    const options = [
      '--moduleResolution',
      resolution,
      '--module',
      module,
      '--ignoreDeprecations',
      '6.0',
    ];
    expect(tsc(6, ...FLAGS, ...options, '--noEmit', 'main.ts')).toBe('');
  });

  it('installs from a git URL', () => {
    const fromGit = projectIn(tmpdir());
    try {
      fromGit.output('npm', [...NPM_INSTALL, `git+file://${root}`]);
      expect(
        fromGit.output(process.execPath, ['-p', `typeof require('toolbind').Dispatcher`]),
      ).toBe('function\n');
    } finally {
      fromGit.remove();
    }
  });
});

describe('one fixture', () => {
  const stop = {
    type: 'object',
    properties: { city: { type: 'string' }, nights: { type: 'integer', default: 1 } },
    required: ['city'],
    additionalProperties: false,
  };
  function expectTrips(output) {
    const [infos, result, untyped] = output.split('\n');
    expect(JSON.parse(infos)[0].parameters.properties).toEqual({
      stops: { type: 'array', items: stop },
      speed: { type: 'string', enum: ['slow', 'fast'] },
    });
    expect(result).toBe('["ada",{"stops":[{"city":"Cork","nights":1}],"speed":"fast"},true]');
    return untyped;
  }
  const INFERRED = '{"name":{"type":"string"}}';

  it.each([6, 7])('runs under tsc %i, without code generation', (version) => {
    tsc(version, ...FLAGS, '--module', 'node20', '--outDir', `tsc${version}`, 'main.ts');
    expect(
      expectTrips(node('--disallow-code-generation-from-strings', `tsc${version}/main.js`)),
    ).toBe(INFERRED);
  });

  it('runs under swc', () => {
    const jsc = {
      target: 'es2022',
      parser: { syntax: 'typescript', decorators: true },
      transform: { legacyDecorator: true, decoratorMetadata: true },
    };
    for (const name of ['main', 'speed']) {
      const source = readFileSync(join(project.folder, `${name}.ts`), 'utf8');
      project.write({
        [`swc/${name}.js`]: transformSync(source, { jsc, module: { type: 'commonjs' } }).code,
      });
    }
    expect(expectTrips(node('swc/main.js'))).toBe(INFERRED);
  });

  it('runs under tsx, where a missing type names the fix', () => {
    project.write({ 'tsx.json': { compilerOptions: { experimentalDecorators: true } } });
    expect(expectTrips(bin('tsx', '--tsconfig', 'tsx.json', 'main.ts'))).toMatch(
      /^ToolDefinitionError: Untyped.greet, argument 1 \("name"\): the compiler emitted no type.*Add \{ type: String \}/,
    );
  });

  it('without experimentalDecorators names the flag', () => {
    project.write({
      'standard.ts': `import { Tool } from 'toolbind'; class A { @Tool('Says hello.') hello() {} }`,
    });
    const { stderr } = project.run(join(root, 'node_modules/.bin/tsx'), ['standard.ts']);
    expect(stderr).toMatch(
      /@Tool on "hello" was compiled as a standard decorator. Set "experimentalDecorators"/,
    );
  });
});
