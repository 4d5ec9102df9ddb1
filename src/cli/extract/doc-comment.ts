import { ts } from 'ts-morph';
import { type DocBlock, parseDocBlock } from '../../registry/doc-block';

const TAG = /^\s*@[A-Za-z]+(\s|$)/;
/** Where a tag starts in a comment of one line. In any other, a tag starts a line. */
const INLINE_TAG = /(?<=\s)(?=@(?:param|arg|argument|returns?|throws)\s)/;
const PARAM =
  /^\s*@(?:param|arg|argument)\s+(?:\{.*?\}+\s+)?(?:\[([^\]=]+).*?\]+|`?([^\s:`]+)`?)\s*(?:[-–—:](?:\s|$))?(.*)$/;
const LINK = /\{@link(?:code|plain)?\s+([^\s|}]+)[\s|]*([^}]*)\}/g;

/** A method's doc comment: the text on top, and parameters from its `Arguments` list or `@param`. */
export function methodComment(node: ts.Node): DocBlock {
  const [text = '', ...tags] = sectionsOf(node);
  const { description, parameters } = parseDocBlock(text);
  for (const tag of tags) {
    const [, bracketed, bare, words = ''] = PARAM.exec(tag.replace(/\s+/g, ' ')) ?? [];
    const name = bracketed?.trim() ?? bare;
    if (name !== undefined) parameters.set(name, words.trim());
  }
  return { description, parameters };
}

/** The doc comment of a property or a parameter, without its tags. */
export function valueComment(node: ts.Node): string | undefined {
  return sectionsOf(node)[0]?.trim() || undefined;
}

/** The text before the first tag, then each tag. TypeScript's own parser also splits mid-line. */
function sectionsOf(node: ts.Node): string[] {
  const body = rawComment(node)?.slice(3, -2).replace(/\*+$/, '') ?? '';
  const sections: string[][] = [[]];
  let fenced = false;
  for (const starred of body.split(/[\r\n]/.test(body) ? /\r\n?|\n/ : INLINE_TAG)) {
    const line = starred.replace(/^\s*\* ?/, '').trimEnd();
    if (line.trimStart().startsWith('```')) fenced = !fenced;
    if (!fenced && TAG.test(line)) sections.push([]);
    sections.at(-1)!.push(line);
  }
  const unlinked = (_: string, target: string, label: string) => label.trim() || target;
  return sections.map((lines) => lines.join('\n').replace(LINK, unlinked));
}

/** The last doc comment before the name: people write it above or below the decorators. */
function rawComment(node: ts.Node): string | undefined {
  const { text } = node.getSourceFile();
  const modifiers = (ts.canHaveModifiers(node) && node.modifiers) || [];
  const starts = [node.pos, ...modifiers.map((modifier) => modifier.end)];
  const comments = starts.flatMap((start) => [
    // A comment at the end of a line belongs to that line.
    ...(ts.getTrailingCommentRanges(text, start) ?? []).filter(
      ({ end }) => !/^[ \t]*[\r\n]/.test(text.slice(end, end + 80)),
    ),
    ...(ts.getLeadingCommentRanges(text, start) ?? []),
  ]);
  return comments
    .map(({ pos, end }) => text.slice(pos, end))
    .findLast((c) => /^\/\*\*[^/]/.test(c));
}
