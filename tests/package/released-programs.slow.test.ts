// Every whole program in the last release's manual, compiled and run on the packed package.
// Its tutorial, whose files depend on each other, is in tutorial.slow.test.ts.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeWithRelease, examplesIn, readReleased, releasedPages } from '../support/examples';
import { tarball } from '../support/installs';
import { projectIn, root, TSC } from '../support/user-project';

/**
 * The programs that are broken on purpose. `failure` is part of what the compiler or the program
 * then says, and `step` is part of the upgrade step in the changelog.
 */
const BROKEN = {
  // The program has switched Nest's logger off, which would name the fix.
  'docs-tutorial-nest-md-1': { failure: '"statusCode":500', step: 'Add `principal`' },
};

/** What the release printed for the programs whose page does not show it. */
const PRINTED = {
  'docs-providers-md-4': 'toolbind_0 note {"text": "Call\ntoolbind_0 note  Ada"}\n',
};

describeWithRelease('a program in the manual of 0.2', () => {
  const programs = examplesIn(releasedPages(), readReleased).filter(({ from }) => !from);
  let project, compiled;

  beforeAll(() => {
    // The project is inside the checkout to find the hosts, and has the packed toolbind as its own.
    project = projectIn(join(root, 'build'));
    const toolbind = join(project.folder, 'node_modules/toolbind');
    mkdirSync(toolbind, { recursive: true });
    project.output('tar', ['-xzf', tarball, '-C', toolbind, '--strip-components=1']);
    project.write({
      ...Object.fromEntries(programs.map(({ name, code }) => [`${name}.ts`, code])),
      'base.json': readReleased('tsconfig.json'),
      'tsconfig.json': {
        extends: './base.json',
        compilerOptions: { noEmit: false, outDir: 'out', paths: {} },
        include: ['*.ts'],
      },
    });
    compiled = project.run(process.execPath, [TSC[6], '-p', '.']).stdout.split(/^(?=\S)/m);
  });
  afterAll(() => project?.remove());

  const isAbout = (name) => (message) => message.startsWith(`${name}.ts(`);
  const run = (name) => project.run(process.execPath, [`out/${name}.js`], { timeout: 60_000 });

  it('is one of 30, and the compiler finds no fault outside them', () => {
    const names = programs.map(({ name }) => name);
    expect(names).toHaveLength(30);
    expect(names).toEqual(expect.arrayContaining(Object.keys(BROKEN)));
    const others = compiled.filter((message) => !names.some((name) => isAbout(name)(message)));
    expect(others.join('')).toBe('');
  });

  for (const { name, output = PRINTED[name] } of programs.filter(({ name }) => !BROKEN[name])) {
    it(`${name} compiles, and prints the same`, () => {
      expect(compiled.filter(isAbout(name))).toEqual([]);
      const { status, stdout, stderr } = run(name);
      expect({ status, stdout, stderr }).toMatchObject({ status: 0, stdout: output });
    });
  }

  for (const [name, { failure, step }] of Object.entries(BROKEN)) {
    it(`${name} fails, and the changelog has its upgrade step`, () => {
      const { stdout, stderr } = run(name);
      expect([...compiled.filter(isAbout(name)), stdout, stderr].join('')).toContain(failure);
      expect(readFileSync(join(root, 'CHANGELOG.md'), 'utf8')).toContain(step);
    });
  }
});
