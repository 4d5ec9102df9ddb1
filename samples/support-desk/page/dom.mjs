/* global document */
/** Makes an element. A string child becomes a text node, so nothing is ever read as markup. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** An object's entries as a description list. */
export function facts(object) {
  const rows = Object.entries(object).flatMap(([name, value]) => [
    element('dt', {}, name),
    element('dd', {}, String(value)),
  ]);
  return element('dl', {}, ...rows);
}
