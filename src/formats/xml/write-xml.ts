import type * as XmlBuilder from 'xmlbuilder2';

/** An element's name, and its text or children. */
export type XmlNode = readonly [name: string, content: string | readonly XmlNode[]];

type Builder = ReturnType<typeof XmlBuilder.create>;

/** A node of xmlbuilder2 takes kilobytes, so a long list is written a part at a time. */
const CHILDREN_AT_ONCE = 500;

export function writeXml([name, content]: XmlNode): string {
  if (typeof content === 'string' || content.length === 0) return writeDocument([name, content]);
  const [opening, closing] = [`<${name}>`, `\n</${name}>`];
  let children = '';
  for (let start = 0; start < content.length; start += CHILDREN_AT_ONCE) {
    const part = writeDocument([name, content.slice(start, start + CHILDREN_AT_ONCE)]);
    children += part.slice(opening.length, -closing.length);
  }
  return opening + children + closing;
}

function writeDocument(root: XmlNode): string {
  // Loading it takes longer than loading all of toolbind, and most programs write no XML.
  const { create } = require('xmlbuilder2') as typeof XmlBuilder;
  const document = create({ invalidCharReplacement: '\ufffd' });
  append(document, root);
  return document.end({ headless: true, prettyPrint: true, allowEmptyTags: true });
}

function append(parent: Builder, [name, content]: XmlNode): void {
  const element = parent.ele(name);
  if (typeof content !== 'string') content.forEach((child) => append(element, child));
  // xmlbuilder2 does not escape what looks like an entity, nor CR, which XML readers drop.
  else element.txt(content.replaceAll('&', '&amp;').replaceAll('\r', '&#13;'));
}
