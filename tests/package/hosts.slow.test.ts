import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { installedProject } from '../support/installs';
import { userProject } from '../support/user-project';
import { bundle } from './bundle';

describe('beside hosts that are too old', () => {
  let project;
  const load = (subpath) => project.run(process.execPath, ['-e', `require('toolbind${subpath}')`]);

  beforeAll(() => void (project = installedProject('too-old')));

  it('the package installs and loads', () => {
    expect(load('')).toMatchObject({ status: 0, stderr: '' });
  });

  it.each([
    ['nestjs', '@nestjs/core >=10.0.0, and found 9.4.3. Run: npm install @nestjs/core@12'],
    ['ai-sdk', 'ai ^6.0.260 || >=7.0.70, and found 5.0.299, which can run a call without approval'],
    ['bullmq', 'bullmq >=5.77.0, and found 5.76.0, which lacks the Redis client interface'],
    ['langchain', '@langchain/core >=1.5.0, and found 0.3.80.'],
    ['mcp', '@modelcontextprotocol/server >=2.6.0, and found 2.0.0.'],
  ])('toolbind/%s says what it needs', (subpath, needs) => {
    const { status, stderr } = load(`/${subpath}`);
    expect(status).toBe(1);
    expect(stderr).toMatch(`Error: toolbind/${subpath} needs ${needs}`);
  });

  it('extract says what it needs', () => {
    const { status, stderr } = project.run('../node_modules/.bin/toolbind', ['extract']);
    expect(status).not.toBe(0);
    expect(stderr).toMatch('extract needs ts-morph >=28.0.0, and found 26.0.0.');
  });

  it.each([
    [
      'webpack',
      'ai-sdk',
      'found 5.0.299',
      { module: { exprContextCritical: false }, optimization: { minimize: false } },
    ],
    ['esbuild', 'bullmq', 'found 5.76.0', { mainFields: ['module', 'main'] }],
    ['vite', 'ai-sdk', 'found 5.0.299', { ssr: { noExternal: true } }],
    ['esbuild', 'mcp', 'found one without readRequestBody', { external: ['*/node'] }],
  ])('bundled by %s, toolbind/%s says so too', (bundler, subpath, found, settings) => {
    project.write({ 'entry.mjs': `import * as all from 'toolbind/${subpath}'; console.log(all);` });
    const file = bundle(project, bundler, 'entry.mjs', settings);
    const script = `import(${JSON.stringify(file)}).catch((error) => console.log(error.message))`;
    expect(project.output(process.execPath, ['-e', script])).toMatch(found);
  });
});

describe('a subpath', () => {
  let project;
  beforeAll(() => {
    project = userProject();
    // A copy, because a test changes its version.
    project.copy('node_modules/@opentelemetry/api');
  });
  afterAll(() => project?.remove());

  it('names a host that is missing, and keeps the code of the failure', () => {
    const script = `try { require('toolbind/bullmq') } catch (e) { console.log(e.code, e.message) }`;
    expect(project.output(process.execPath, ['-e', script])).toMatch(
      /^MODULE_NOT_FOUND toolbind\/bullmq needs bullmq .* Run: npm install bullmq@6\n$/,
    );
  });

  it.each([
    ['webpack', {}],
    ['esbuild', {}],
    ['vite', { ssr: { noExternal: true } }],
  ])('loads when %s has bundled a host that does not tell its version', (bundler, settings) => {
    const entry = `import { traceTools } from 'toolbind/opentelemetry'; console.log(typeof traceTools());`;
    project.write({ 'entry.mjs': entry });
    const file = bundle(project, bundler, 'entry.mjs', settings);
    expect(project.run(process.execPath, [file])).toMatchObject({
      stdout: 'function\n',
      stderr: '',
    });
  });

  it('warns of a host only if it is newer than any that is tested', () => {
    const load = () => project.run(process.execPath, ['-e', `require('toolbind/opentelemetry')`]);
    expect(load()).toMatchObject({ status: 0, stderr: '' });

    const file = 'node_modules/@opentelemetry/api/package.json';
    const manifest = JSON.parse(readFileSync(join(project.folder, file), 'utf8'));
    project.write({ [file]: { ...manifest, version: '2.0.0' } });
    expect(load()).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('tested up to @opentelemetry/api 1, and found 2.0.0'),
    });
  });
});
