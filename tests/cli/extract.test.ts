import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../support/user-project';
import { OUT, toolClass, useExtractProject } from './extract-project';

const { project, app } = useExtractProject();

describe('the doc-comments sample', () => {
  const SAMPLE = 'samples/doc-comments';
  const inCheckout = (...args) =>
    project.output(process.execPath, [join(root, 'dist/src/cli/main.js'), ...args], { cwd: root });

  it('has a fresh generated file', () => {
    const options = ['--project', SAMPLE, '--out', `${SAMPLE}/tools.generated.ts`];
    expect(inCheckout('extract', '--check', ...options)).toBe('');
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
});
