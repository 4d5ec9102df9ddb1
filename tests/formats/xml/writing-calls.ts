import { ToolInfo } from '../../../src/core/tool-info';

export const escape = (text) =>
  text
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replace(/^\r?\n/, references);

const references = (text) => [...text].map((one) => `&#${one.codePointAt(0)};`).join('');

export const invoke = (parameters, name = 'save') =>
  `<invoke>\n<tool_name>${name}</tool_name>\n<parameters>\n${parameters}\n</parameters>\n</invoke>`;

export const block = (...invokes) => `<function_calls>\n${invokes.join('\n')}\n</function_calls>`;

export const tool = (properties, rest = {}) =>
  new ToolInfo('save', 'Saves what it is given.', { type: 'object', properties, ...rest });

/** `value` as nested elements. */
export function nested(value, write = escape) {
  if (Array.isArray(value)) return value.map((v) => `<item>${nested(v, write)}</item>`).join('');
  if (typeof value !== 'object' || value === null) return write(String(value));
  return Object.entries(value)
    .map(([key, v]) => (/\s/.test(key) ? attributeElement(key, v) : element(key, v, write)))
    .join('\n');
}

const element = (key, value, write) => `<${key}>${nested(value, write)}</${key}>`;

const attributeElement = (key, value) =>
  `<parameter name="${key}">${nested(value, String)}</parameter>`;

export async function collect(calls) {
  const all = [];
  for await (const call of calls) all.push(call);
  return all;
}
