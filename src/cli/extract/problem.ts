import { relative } from 'node:path';
import type { ts } from 'ts-morph';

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
