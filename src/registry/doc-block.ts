export interface DocBlock {
  description: string;
  /** Descriptions by parameter name. */
  parameters: Map<string, string>;
}

const HEADER = /^#{1,6}[ \t]+\S/;
const ARGUMENTS_HEADER = /^##?[ \t]+(Arguments|Parameters)[ \t]*:?$/i;
const ITEM = /^[-*][ \t]+`([^`]+)`[ \t]*(?:[-–—:](?:[ \t]+|$))?(.*)$/;

/** Reads a doc block: the text on top, and the list under an arguments header. */
export function parseDocBlock(text: string): DocBlock {
  if (!/[\r\n]/.test(text)) return { description: text.trim(), parameters: new Map() };
  const top: string[] = [];
  const parameters = new Map<string, string>();
  let section: 'top' | 'arguments' | 'other' = 'top';
  let item: { name: string; indent: number } | undefined;
  let fenced = false;
  for (const line of dedent(text)) {
    const content = line.trim();
    if (content.startsWith('```')) fenced = !fenced;
    if (!fenced && HEADER.test(content)) {
      section = ARGUMENTS_HEADER.test(content) ? 'arguments' : 'other';
      item = undefined;
    } else if (section === 'top') top.push(line);
    else if (section === 'arguments') {
      const [, name, description = ''] = ITEM.exec(content) ?? [];
      // A list indented under an item belongs to that item.
      if (name !== undefined && !(item && indentOf(line) > item.indent)) {
        item = { name, indent: indentOf(line) };
        parameters.set(name, description);
      } else if (content === '') item = undefined;
      else if (item) parameters.set(item.name, `${parameters.get(item.name)} ${content}`.trim());
    }
  }
  return { description: top.join('\n').trim(), parameters };
}

const indentOf = (line: string) => line.length - line.trimStart().length;

/** Removes the common indentation. The first line does not count: it starts at the opening quote. */
function dedent(text: string): string[] {
  const [first = '', ...rest] = text.split(/\r\n?|\n/).map((line) => line.trimEnd());
  const indent = Math.min(...rest.filter(Boolean).map(indentOf));
  return [first.trimStart(), ...rest.map((line) => line.slice(indent))];
}
