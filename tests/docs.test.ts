// Today's pages: each program is type-checked and run, each excerpt is true, each link leads somewhere.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { examplesIn } from './support/examples';
import { root, TSC } from './support/user-project';

const read = (path) => readFileSync(join(root, path), 'utf8');
const manual = readdirSync(join(root, 'docs'), { recursive: true }).filter((name) =>
  name.endsWith('.md'),
);
const pages = ['README.md', 'CHANGELOG.md', ...manual.map((name) => `docs/${name}`)];

const blocks = examplesIn(pages, read);
const programs = blocks.filter((block) => !block.from);
const folder = join(root, 'build/docs');

describe('an example that is a whole program', () => {
  beforeAll(() => {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    for (const { name, code } of programs) writeFileSync(join(folder, `${name}.ts`), code);
    const compilerOptions = { rootDir: '.', outDir: 'out' };
    const config = { extends: '../../samples/tsconfig.json', compilerOptions, include: ['*.ts'] };
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
    const tsc = spawnSync(process.execPath, [TSC[7], '-p', folder]);
    expect(String(tsc.stdout)).toBe('');
  });

  it.each(programs)('$name runs', ({ name, output }) => {
    const printed = execFileSync(process.execPath, [join(folder, `out/${name}.js`)], {
      encoding: 'utf8',
    });
    expect(printed).toEqual(output ?? expect.any(String));
  });
});

it.each(blocks.filter((block) => block.from))('$name is an excerpt of $from', ({ from, code }) => {
  // Prettier wraps a line differently at another indentation.
  const squeeze = (text) => text.replace(/,(?=\s*(?:[)\]}]|$))|\s/g, '');
  let rest = squeeze(read(from));
  for (const part of code.split(/^\s*\/\/ \.\.\.$/m).map(squeeze)) {
    expect(rest).toContain(part);
    rest = rest.slice(rest.indexOf(part) + part.length);
  }
});

const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it('every link leads to a file in the packed package, and to a heading there', () => {
  // npm packs these three whatever `files` says.
  const packed = [...require('../package.json').files, 'README.md', 'LICENSE', 'package.json'];
  const isPacked = (path) => packed.includes(path.split('/')[0]) && existsSync(join(root, path));
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)/g)]
      .filter(([, file, anchor]) => {
        const target = file ? join(dirname(page), file) : page;
        return !isPacked(target) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page} ${link}`),
  );
  expect(broken).toEqual([]);
});

it("the manual's index lists every page", () => {
  expect(manual.filter((page) => !read('docs/README.md').includes(`(${page})`))).toEqual([
    'README.md',
  ]);
});
