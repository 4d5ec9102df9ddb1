import { decodeText } from './decode-text';

const NAME = /(?:^|\s)name\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))/;
const NIL = /(?:^|\s)(?:xsi:)?nil\s*=\s*["']?true["']?/;
/** Attributes that carry no part of a value. */
const REDUNDANT =
  /(?:^|\s)(?:type=["'](?:string|integer|number|boolean|array|object)["']|xml(?:ns|:space)\S*)/g;

export function nameAttribute(attributes: string): string | undefined {
  const match = NAME.exec(attributes);
  return match ? decodeText(match[1] ?? match[2] ?? match[3] ?? '') : undefined;
}

/** The name in `<parameter name="…">`, the style whose values are verbatim. */
export function parameterName(tag: { name: string; attributes: string }): string | undefined {
  return tag.name === 'parameter' ? nameAttribute(tag.attributes) : undefined;
}

export const isNil = (attributes: string): boolean => NIL.test(attributes);

/** The attributes whose meaning would be lost if they were ignored. */
export function unknownAttributes(attributes: string, named: boolean): string {
  const others = named ? attributes.replace(NAME, '') : attributes;
  return others.replace(NIL, '').replace(REDUNDANT, '').trim();
}

/** Some models number their calls. Results are matched by order, so the number is not needed. */
export const withoutCallId = (attributes: string): string =>
  attributes.replace(/(?:^|\s)id=\S+/, '');
