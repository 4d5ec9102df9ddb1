import { dirname, relative, resolve, sep } from 'node:path';
import { ts } from 'ts-morph';
import { specifiersOf } from './class-exports';
import type { Sources } from './open-project';
import { manifestOf } from './symbols';

const EXTENSION = /\.([cm]?)([jt])sx?$/;

/** Writes the path from the generated file to a source file as the project writes its own. */
export function importPaths({ files, options }: Sources, out: string): (file: string) => string {
  const stem = out.replace(EXTENSION, '');
  const habits = files.flatMap((file) =>
    specifiersOf(file)
      .map(({ text }) => text)
      .filter((text) => text.startsWith('.') && !text.endsWith('.json'))
      // Imports of the generated file do not count, or adding one could change its text.
      .filter((text) => resolve(dirname(file.fileName), text.replace(EXTENSION, '')) !== stem)
      .map((text) => EXTENSION.exec(text)?.[2]),
  );
  const isModule =
    out.endsWith('.mts') || (!out.endsWith('.cts') && manifestOf(out).type === 'module');
  const { Node16, NodeNext } = ts.ModuleKind;
  const byNode = !!options.module && options.module >= Node16 && options.module <= NodeNext;
  const needed = isModule && (byNode || habits.length === 0);
  const language = habits.find(Boolean) ?? (needed ? 'j' : undefined);

  return (file) => {
    const path = relative(dirname(out), file).split(sep).join('/');
    const written = path.replace(EXTENSION, (extension, system: string) => {
      if (language === 't') return extension;
      return language || system ? `.${system}js` : '';
    });
    return written.startsWith('../') ? written : `./${written}`;
  };
}
