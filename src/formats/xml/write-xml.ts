import type * as XmlBuilder from 'xmlbuilder2';

/** An element's name, and its text or children. */
export type XmlNode = readonly [name: string, content: string | readonly XmlNode[]];

type Builder = ReturnType<typeof XmlBuilder.create>;

export function writeXml(root: XmlNode): string {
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
