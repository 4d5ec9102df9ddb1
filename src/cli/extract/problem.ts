import { relative } from 'node:path';
import { ts } from 'ts-morph';
import type { Extraction, Site } from './extraction';

/** Something in the sources that cannot be extracted. The message ends with the fix. */
export class Problem extends Error {
  constructor(
    readonly node: ts.Node,
    message: string,
  ) {
    super(message);
  }
}

/** `file:line:column`, which editors and terminals turn into a link. */
export function placeOf(file: ts.SourceFile, position: number): string {
  const { line, character } = file.getLineAndCharacterOfPosition(position);
  return `${relative('.', file.fileName)}:${line + 1}:${character + 1}`;
}

export function located(node: ts.Node, message: string): string {
  return `${placeOf(node.getSourceFile(), node.getStart())}: ${message}`;
}

/** The problem with a type, and the ways out that its place allows. */
export function unsupported(
  type: ts.Type,
  { node }: Site,
  found: Extraction,
  why: string,
): Problem {
  const decorator = ts.isParameter(node) ? '@Param' : ts.isPropertyDeclaration(node) && '@Field';
  const fix = decorator
    ? `Change the type, or state what the model sends with { type } or { schema } in ${decorator}.`
    : "Change the type, leave the property out with Omit, or give the parameter's @Param a { schema }.";
  return new Problem(node, `the type ${found.checker.typeToString(type)} ${why}. ${fix}`);
}
