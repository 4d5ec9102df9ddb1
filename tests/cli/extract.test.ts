import { spawn } from 'node:child_process';
import { on } from 'node:events';
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { root, TSC } from '../support/user-project';
import { commandProject } from './command-project';

const OUT = 'src/tools.generated.ts';
const OPTIONS = {
  ...{ target: 'ES2022', module: 'nodenext', rootDir: 'src', outDir: 'dist', lib: ['ES2022'] },
  ...{
    strict: true,
    skipLibCheck: true,
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
  },
};

let project;
beforeAll(() => {
  project = commandProject(['ts-morph', 'tsx', '@types/node', 'rxjs']);
});
afterAll(() => project.remove());

/** A package of its own inside the project, with sources copied from the checkout or given. */
function app(folder, sources, { type = 'commonjs', options = {} } = {}) {
  const path = (name) => join(project.folder, folder, name);
  const write = (files) =>
    project.write(
      Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text])),
    );
  const compilerOptions = { ...OPTIONS, ...options };
  write({ 'package.json': { type }, 'tsconfig.json': { compilerOptions, include: ['src'] } });
  const filter = (file) => !/generated\.ts$|tsconfig\.json$/.test(file);
  if (typeof sources === 'string')
    cpSync(join(root, sources), path('src'), { recursive: true, filter });
  else write(sources);
  const node = (...args) => project.output(process.execPath, args, { cwd: path('.') });
  return {
    ...{ path, write, node },
    read: (name) => readFileSync(path(name), 'utf8'),
    toolbind: (...args) => project.toolbind(args, { folder }),
    tsc: () => node(TSC[7]),
    tsx: (file) => node('--import', 'tsx', file),
  };
}

const toolClass = (name, signature) => `import { Tool } from 'toolbind';
export class ${name} {
  /** Greets somebody by name. */
  @Tool() ${signature} { return 'Hello'; }
}`;

describe('the doc-comments sample', () => {
  const SAMPLE = 'samples/doc-comments';
  const inCheckout = (...args) =>
    project.output(process.execPath, [join(root, 'dist/src/cli/main.js'), ...args], { cwd: root });

  it('has a fresh generated file', () => {
    const options = ['--project', SAMPLE, '--out', `${SAMPLE}/tools.generated.ts`];
    expect(inCheckout('extract', '--check', ...options)).toBe('');
  });

  it.each(['commonjs', 'module'])('is the same under tsc and tsx, as %s', (type) => {
    const sample = app(`sample-${type}`, SAMPLE, { type, options: { types: ['node'] } });
    expect(sample.toolbind('extract')).toMatchObject({ status: 0, stdout: '' });
    sample.tsc();

    const definitions = inCheckout(
      'list',
      'build/samples/doc-comments/tools.generated.js',
      '-f',
      'xml',
    );
    for (const module of ['dist/tools.generated.js', OUT]) {
      expect(sample.toolbind('list', module, '-f', 'xml')).toMatchObject({
        stdout: definitions,
        stderr: '',
      });
    }
    for (const output of [sample.node('dist/main.js'), sample.tsx('src/main.ts')]) {
      expect(output).toMatch(/^A slow trip of 3 nights: Ghent, Lille.\n/);
      expect(output).toMatch(/stops\[0\]\.city: .*pace: expected one of "slow" or "fast"/s);
      expect(output).toMatch(/Booked a ferry at 2030-05-01T00:00:00.000Z.\n$/);
    }
  });

  it("gives clust's XML for the incrementer, without loading ts-morph", () => {
    const script = `require('./build/samples/doc-comments/tools.generated.js');
      const { formats, registry } = require('toolbind');
      console.log(formats.xml.describeTool(registry.get('incrementer')));
      console.log(Object.keys(require.cache).filter((file) => file.includes('ts-morph')).length);`;
    expect(project.output(process.execPath, ['-e', script], { cwd: root })).toBe(`<tool_description>
  <tool_name>incrementer</tool_name>
  <description>Increments the argument by 1.</description>
  <parameters>
    <parameter>
      <name>value</name>
      <type>i32</type>
      <description>Target value.</description>
    </parameter>
  </parameters>
</tool_description>
0
`);
  });
});

describe('toolbind extract', () => {
  it('writes the committed file for the fixture project, even where null checks are off', () => {
    const fixture = 'tests/fixtures/generated/project';
    const types = app('types', fixture, { options: { strict: false } });
    const old = readFileSync(join(root, fixture, 'tools.generated.ts'), 'utf8');
    types.write({ [OUT]: old });
    expect(types.toolbind('extract', '--check').stderr).toMatch('is stale');
    expect(types.toolbind('extract').status).toBe(0);
    // The fixture has version 1, which had no return types.
    const returns = /^( +)returns: (?:.*,\n|[^]*?^\1\},\n)/gm;
    expect(types.read(OUT).replace(returns, '')).toBe(old.replace('version: 1,', 'version: 2,'));
  });

  it('writes return types as the fixture of version 2 has them', () => {
    const fixture = 'tests/fixtures/generated/version-2';
    const library = app('returns', fixture);
    expect(library.toolbind('extract').status).toBe(0);
    expect(library.read(OUT)).toBe(readFileSync(join(root, fixture, 'tools.generated.ts'), 'utf8'));
  });

  it("reads a decorator's options whose keys are in quotes", () => {
    const fixture = join(root, 'tests/fixtures/generated/version-2');
    const source = readFileSync(join(fixture, 'library.ts'), 'utf8');
    const quoted = source.replace(/\{ (name|groups|input): /g, "{ '$1': ");
    expect(quoted).toContain("{ 'groups': ");
    const library = app('quoted', { 'src/library.ts': quoted });
    expect(library.toolbind('extract').status).toBe(0);
    expect(library.read(OUT)).toBe(readFileSync(join(fixture, 'tools.generated.ts'), 'utf8'));
  });

  it('reports every mistake with its file, its line and a fix, and writes nothing', () => {
    const mistakes = app('mistakes', 'tests/fixtures/generated/mistakes');
    const { status, stderr } = mistakes.toolbind('extract');
    const lines = mistakes.read('src/tools.ts').split('\n');
    const reported = stderr
      .trimEnd()
      .split('\n')
      .map((line) => {
        const [, number, message] = /^error: src\/tools\.ts:(\d+):\d+: (.*)$/.exec(line);
        return [lines[number - 1], message];
      });
    const expected = [
      ['symbol(', /symbol has no JSON form.*\{ type \} or \{ schema \} in @Param/],
      ['run:', /Mistakes.nested, "job": .* is a function.*Omit/],
      ['pattern(', /RegExp has the method exec/],
      ['template(', /px` has no JSON form/],
      ['generic(', /T is a type parameter/],
      ['next?:', /more than 100 levels/],
      ['list(', /List contains itself/],
      ['unresolved(', /Missing cannot be resolved/],
      ['untyped(', /no type. Annotate it/],
      ['rest(', /rest parameter. Make it an array/],
      ['destructured(', /Add @Param\(\)/],
      ['mapped(', /validators would not run/],
      ['wrapped(', /validators would not run/],
      ['computed(', /takes id from a class that does not let others set it/],
      ['constructed(', /Price has a constructor that does more/],
      ['hidden(', /cannot import the class HiddenDto.*export it/],
      ['opaque(', /Money has neither/],
      ['boxes(', /also used as Box<string>/],
      ['keys(', /keys that are not strings/],
      ['stray(', /"citty".*Did you mean "city"/],
      ['unreachable(', /cannot import the class Private/],
    ];
    expect(reported).toEqual(
      expected.map(([code, message]) => [
        expect.stringContaining(code),
        expect.stringMatching(message),
      ]),
    );
    expect([status, existsSync(mistakes.path(OUT))]).toEqual([1, false]);
  });

  it('fails --check for a stale file, and not for its line endings', () => {
    const hello = app('stale', { 'src/hello.ts': toolClass('Hello', 'greet(name: string)') });
    hello.toolbind('extract');
    const written = hello.read(OUT).replaceAll('\n', '\r\n');
    hello.write({ [OUT]: written });
    expect(hello.toolbind('extract', '--check').status).toBe(0);
    hello.write({ 'src/hello.ts': toolClass('Hello', 'greet(name?: string)') });
    const stderr = expect.stringContaining(`${OUT} is stale`);
    expect(hello.toolbind('extract', '--check')).toMatchObject({ status: 1, stderr });
    expect(hello.read(OUT)).toBe(written);
  });

  it.each([
    [['--out', 'src/plain.ts'], 2, 'was not written by "toolbind extract"'],
    [['--out', 'tools.json'], 2, '--out must name a TypeScript file'],
    [['--project', 'absent.json'], 2, 'absent.json does not exist'],
    [['--project', 'orphan.json'], 2, 'base.json'],
    [[], 1, 'found no @Tool method'],
  ])('refuses %j in a project without tools', (args, status, message) => {
    const plain = app('plain', {
      'src/plain.ts': 'export {};',
      'orphan.json': { extends: './base.json' },
    });
    const stderr = expect.stringContaining(message);
    expect(plain.toolbind('extract', ...args)).toMatchObject({ status, stderr });
    expect(plain.read('src/plain.ts')).toBe('export {};');
  });

  it("imports a package's fromString class from that package", () => {
    project.write({
      'node_modules/colours/package.json': { name: 'colours' },
      'node_modules/colours/index.d.ts':
        'export class Colour { static fromString(text: string): Colour }',
      'node_modules/colours/index.js': 'exports.Colour = class Colour { static fromString() {} };',
    });
    const source = `import type { Colour } from 'colours';\n${toolClass('Hello', 'greet(ink: Colour)')}`;
    const hello = app('library', { 'src/hello.ts': source });
    hello.toolbind('extract');
    expect(hello.toolbind('list', OUT, '-f', 'xml').stdout).toContain('<type>Colour</type>');
  });

  it.each(['commonjs', 'module'])(
    'serves a %s module that builds its Dispatcher at load time',
    (type) => {
      const source = `import { Dispatcher } from 'toolbind';
      ${toolClass('Hello', 'greet(name: string)')}
      export default new Dispatcher();`;
      const hello = app(`at-load-${type}`, { 'src/hello.ts': source }, { type });
      expect(hello.toolbind('extract').stderr).toMatch(
        /^warning: src\/hello.ts:\d+:\d+: .*Import the generated file/,
      );
      hello.write({ 'src/hello.ts': `import './tools.generated.js';\n${source}` });
      expect(hello.toolbind('extract').stderr).toBe(`${OUT} is up to date.\n`);
      hello.tsc();
      for (const module of ['src/hello.ts', 'dist/hello.js']) {
        expect(hello.toolbind('call', module, 'greet', '{"name":"Ada"}').stdout).toBe('Hello\n');
      }
    },
  );

  it('follows edits, new files and removals with --watch, and outlasts a syntax error', async () => {
    const hello = app('watch', { 'src/hello.ts': toolClass('Hello', 'greet(name: string)') });
    const watcher = spawn(process.execPath, [project.bin, 'extract', '--watch'], {
      cwd: hello.path('.'),
    });
    const lines = on(createInterface({ input: watcher.stderr }), 'line', { close: ['close'] });
    const says = async (pattern) => {
      while (!pattern.test((await lines.next()).value[0]));
    };
    try {
      await says(/Wrote 1 tool/);
      hello.write({ 'src/hello.ts': toolClass('Hello', 'greet(name: ') });
      await says(/^error: src\/hello.ts:4:/);
      hello.write({ 'src/hello.ts': toolClass('Hello', 'greet(nickname: string)') });
      await says(/Wrote 1 tool/);
      expect(hello.read(OUT)).toContain('nickname');
      hello.write({ 'src/more/bye.ts': toolClass('Bye', 'wave()') });
      await says(/Wrote 2 tools/);
      rmSync(hello.path('src/hello.ts'));
      await says(/Wrote 1 tool/);
      expect(hello.read(OUT)).not.toContain('Hello');
    } finally {
      watcher.kill();
    }
  });
});
