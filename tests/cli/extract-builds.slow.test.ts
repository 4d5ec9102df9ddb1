import { spawn } from 'node:child_process';
import { on } from 'node:events';
import { rmSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { runNode } from '../support/child-process';
import { OUT, toolClass, useExtractProject } from './extract-project';

const { project, app } = useExtractProject();

describe('the doc-comments sample', () => {
  it.each(['commonjs', 'module'])('is the same under tsc and tsx, as %s', (type) => {
    const sample = app(`sample-${type}`, 'samples/doc-comments', {
      type,
      options: { types: ['node'] },
    });
    expect(sample.toolbind('extract')).toMatchObject({ status: 0, stdout: '' });
    sample.tsc();

    const definitions = runNode(
      'dist/src/cli/main.js',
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
});

describe('toolbind extract', () => {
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
