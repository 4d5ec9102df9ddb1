import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { installedProject } from '../support/installs';
import { root, TSC } from '../support/user-project';
import { bundle } from './bundle';

let project;
let unbundled;
const run = (file) => project.run(process.execPath, [file]);
const runBundle = (bundler, settings) => run(bundle(project, bundler, 'out/main.js', settings));

beforeAll(() => {
  project = installedProject('bare', { type: 'module' });
  cpSync(join(root, 'tests/fixtures/bundles'), project.folder, { recursive: true });
  const flags = '--target es2022 --module node20 --experimentalDecorators --emitDecoratorMetadata';
  const args = [TSC[7], ...flags.split(' '), '--skipLibCheck', '--outDir', 'out', 'main.ts'];
  project.output(process.execPath, args);
  unbundled = JSON.parse(project.output(process.execPath, ['out/main.js']));
});

it('unbundled, the program states its rules, transforms, and hides what is excluded', () => {
  expect(unbundled.schema.properties).toMatchObject({
    plan: { enum: ['free', 'paid'] },
    seats: { type: 'integer', minimum: 1, maximum: 9 },
    tags: { items: { minLength: 2, maxLength: 8 } },
    addresses: { items: { properties: { country: { pattern: '^[A-Z]{2}$' } } } },
  });
  expect(unbundled.schema.properties).not.toHaveProperty('isAdmin');
  expect(unbundled.texts).toEqual([
    '{"accounts":[{"login":"ada@example.com"}],"typed":true}',
    expect.stringContaining('isAdmin'),
    expect.stringMatching(/plan[^]*country[^]*seats/),
    expect.stringContaining('is taken'),
    expect.stringContaining('day: expected'),
  ]);
  expect(unbundled.clash).toBe('Two tools are named "get"');
});

it.each([
  ['webpack', 'in production mode', {}],
  ['esbuild', 'with `main` first', {}],
  ['esbuild', 'with `module` first', { mainFields: ['module', 'main'] }],
  ['esbuild', 'with `es2015` first', { mainFields: ['es2015', 'module', 'main'] }],
  ['esbuild', 'with external packages', { packages: 'external' }],
  ['esbuild', 'with external peers', { external: ['class-validator', 'class-transformer'] }],
  ['vite', 'for SSR', {}],
  ['vite', 'for SSR with every package inside', { ssr: { noExternal: true } }],
])('minified by %s %s, it gives the same definitions and results', (bundler, _how, settings) => {
  const { stdout, stderr } = runBundle(bundler, settings);
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual(unbundled);
});

it("refuses to work where class-transformer's metadata is out of reach", () => {
  const externals = { 'class-transformer': 'commonjs class-transformer' };
  const { status, stderr } = runBundle('webpack', { externals, optimization: { minimize: false } });
  expect(status).toBe(1);
  expect(stderr).toMatch("Error: toolbind cannot reach class-transformer's metadata");
});

it.each([
  ['both', ['toolbind']],
  ["class-transformer's", ['toolbind', 'class-validator']],
])('refuses to work where %s decorators are bundled and toolbind is not', (_, external) => {
  const { status, stderr } = runBundle('esbuild', { external });
  expect(status).toBe(1);
  expect(stderr).toMatch(/has a copy of class-transformer inside.*leave all three external/);
});

it('honours the decorators of a second installed copy of class-transformer', () => {
  const copy = 'node_modules/entities/node_modules/class-transformer';
  cpSync(join(root, 'node_modules/class-transformer'), join(project.folder, copy), {
    recursive: true,
  });
  const script = `
    const { defineTool, Dispatcher, ToolRegistry } = require('toolbind');
    class User { name = 'Ada'; hash = 'SECRET'; }
    require('./${copy}').Exclude()(User.prototype, 'hash');
    const get = defineTool({ name: 'get', description: 'Gives the user.', run: () => new User() });
    new Dispatcher({ registry: ToolRegistry.of(get) })
      .dispatch([{ name: 'get' }])
      .then(([result]) => console.log(result.text));`;
  const printed = project.output(process.execPath, ['--input-type=commonjs', '-e', script]);
  expect(printed.trim()).toBe('{"name":"Ada"}');
});

it("one bundle's dispatcher honours the decorators of another bundle's class", () => {
  const file = bundle(project, 'esbuild', 'out/accounts.js');
  const form = {
    email: 'ada@example.com',
    plan: 'free',
    seats: 1,
    tags: [],
    addresses: [{ country: 'IE' }],
  };
  const script = `
    require(${JSON.stringify(file)});
    new (require('toolbind').Dispatcher)()
      .dispatch([{ name: 'signUp', arguments: ${JSON.stringify(form)} }])
      .then(([result]) => console.log(result.text));`;
  const printed = project.output(process.execPath, ['--input-type=commonjs', '-e', script]);
  expect(printed.trim()).toBe(unbundled.texts[0]);
});
