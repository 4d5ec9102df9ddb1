import { ts } from 'ts-morph';
import type { Sources } from './open-project';
import { original } from './symbols';

/** How the generated file can import a class: from a file of the project, or from a package. */
export type ClassExport = { exported: string } & ({ file: string } | { package: string });

export function exportOf(symbol: ts.Symbol, { checker, files }: Sources): ClassExport | undefined {
  const nameIn = (module: ts.Node) => {
    const moduleSymbol = checker.getSymbolAtLocation(module);
    const names = (moduleSymbol ? checker.getExportsOfModule(moduleSymbol) : [])
      .filter((name) => original(name, checker) === symbol)
      .filter((name) => !name.declarations?.some(ts.isTypeOnlyImportOrExportDeclaration));
    return (names.find(({ name }) => name !== 'default') ?? names[0])?.name;
  };

  const file = symbol.valueDeclaration?.getSourceFile();
  if (file && files.includes(file)) {
    const exported = nameIn(file);
    return exported === undefined ? undefined : { exported, file: file.fileName };
  }
  for (const specifier of files.flatMap(specifiersOf)) {
    const exported = specifier.text.startsWith('.') ? undefined : nameIn(specifier);
    if (exported !== undefined) return { exported, package: specifier.text };
  }
  return undefined;
}

/** The modules that a file imports or re-exports. */
export function specifiersOf(file: ts.SourceFile): ts.StringLiteral[] {
  return file.statements
    .filter((node) => ts.isImportDeclaration(node) || ts.isExportDeclaration(node))
    .flatMap(({ moduleSpecifier }) => moduleSpecifier ?? [])
    .filter(ts.isStringLiteral);
}
