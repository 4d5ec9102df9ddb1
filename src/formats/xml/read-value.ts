import { type JsonType, jsonTypeOf, type SchemaShape } from '../../json/schema-shape';
import { excerpt, quote } from '../../runtime/messages';
import { readBlank, takesAsString, UnreadableCall } from '../calls/text-call';
import type { Element } from './element';
import { HOW_TO_ESCAPE, isNil, unknownAttributes } from './markup';

/** Far above the dispatcher's default limit, and far below what would overflow the stack. */
const MAX_DEPTH = 500;

/** Where a value stands: what the schema allows there, if the tool is known, and its path. */
interface Place {
  shape: SchemaShape | undefined;
  path: string;
  depth: number;
}

const takes = (shape: SchemaShape | undefined, type: JsonType) => shape?.types?.has(type) ?? false;

export const takesStructure = (shape: SchemaShape | undefined): boolean =>
  takes(shape, 'array') || takes(shape, 'object');

export function readParameters(elements: Element[], shape: SchemaShape | undefined): unknown {
  return readObject(elements, { shape, path: '', depth: 0 });
}

function readValue(element: Element, place: Place): unknown {
  const { shape } = place;
  if (place.depth > MAX_DEPTH) throw tooDeep();
  if (element.attributes) {
    const unknown = unknownAttributes(element.attributes, element.namedByAttribute);
    if (unknown) throw refusal(place, `write ${quote(unknown)} as content, not as an attribute.`);
    if (isNil(element.attributes)) {
      if (element.source.trim() === '') return null;
      throw refusal(place, 'it is nil and also has a value. Give one of them.');
    }
  }
  // Without a schema a value stays text, which loses nothing.
  if (!shape) return element.text;

  if ((!shape.types || takesStructure(shape)) && element.startsWithTag) {
    const children = element.children();
    if (!takesAsString(shape, element.text)) {
      if (typeof children === 'string') throw refusal(place, children);
      return readStructure(children, place);
    }
    if (typeof children !== 'string') {
      if (element.depth > MAX_DEPTH) throw tooDeep();
      const advice = `${HOW_TO_ESCAPE} For an array or object, ${AS_ONE_OBJECT}`;
      throw refusal(place, `the tags in it could be text or structure. ${advice}`);
    }
  }
  return readText(element, shape, (problem) => refusal(place, problem));
}

function readStructure(children: Element[], place: Place): unknown {
  const { shape } = place;
  const names = [...new Set(children.map((child) => child.name))];
  const listsItems = names.length === 1 && names[0] === 'item' && !shape?.declares('item');
  if (!takes(shape, 'array') || (takes(shape, 'object') && !listsItems)) {
    return readObject(children, place);
  }
  const first = inside(place, 0);
  const isOneItem =
    names.every((name) => first.shape?.declares(name)) && names.some((name) => name !== 'item');
  if (isOneItem) return [readObject(children, first)];
  if (names.length === 1 && !children[0]?.namedByAttribute) return readItems(children, place);
  throw refusal(place, 'expected an array. Write it as JSON, or put each item in <item>.');
}

const readItems = (elements: Element[], place: Place): unknown[] =>
  elements.map((element, index) => readValue(element, inside(place, index)));

function readObject(elements: Element[], place: Place): unknown {
  if (place.depth > MAX_DEPTH) throw tooDeep();
  const byName = new Map<string, [Element, ...Element[]]>();
  for (const element of elements) {
    const group = byName.get(element.name);
    if (group) group.push(element);
    else byName.set(element.name, [element]);
  }
  const object = { ...place, shape: narrowed(place.shape, elements) };
  // Unlike assignment, fromEntries makes "__proto__" an ordinary key.
  return Object.fromEntries(
    Array.from(byName, ([name, group]) => {
      const property = inside(object, name);
      return [name, group[1] ? readRepeated(group, property) : readValue(group[0], property)];
    }),
  );
}

/** A repeated element is a list, item by item. Repeated whole lists are refused as ambiguous. */
function readRepeated(elements: Element[], place: Place): unknown[] {
  const item = place.shape?.item(0);
  const isItem = (element: Element) =>
    !element.namedByAttribute &&
    !element.text.trimStart().startsWith('[') &&
    (takes(item, 'object') || !element.startsWithTag);
  if (takes(place.shape, 'array') && elements.every(isItem)) return readItems(elements, place);
  throw refusal(place, `given ${elements.length} times. Give it once, and an array as JSON.`);
}

/** The branch of a union that the object's tag, such as `<kind>card</kind>`, selects. */
function narrowed(shape: SchemaShape | undefined, elements: Element[]): SchemaShape | undefined {
  if (!shape || shape.branches.length < 2) return shape;
  const leaves = elements.filter(({ name }) => shape.declares(name));
  return shape.narrow(Object.fromEntries(leaves.map(({ name, text }) => [name, text])));
}

function inside({ shape, path, depth }: Place, key: string | number): Place {
  return typeof key === 'number'
    ? { shape: shape?.item(key), path: `${path}[${key}]`, depth: depth + 1 }
    : { shape: shape?.property(key), path: path ? `${path}.${key}` : key, depth: depth + 1 };
}

const refusal = ({ path }: Place, problem: string) =>
  new UnreadableCall(`${excerpt(path, 120)}: ${problem}`);

const tooDeep = () =>
  new UnreadableCall(`Elements nest more than ${MAX_DEPTH} levels deep.`, 'limit_exceeded');

const AS_ONE_OBJECT =
  'write all the parameters as one JSON object: <parameters>{"name": …}</parameters>.';

/** Longer text is judged by its brackets, since no limit has been applied to it yet. */
const LONGEST_PARSED = 100_000;
const BRACKETS: Record<string, JsonType> = { '[]': 'array', '{}': 'object' };

/**
 * The value of an element that holds text. It stays text for the dispatcher to convert, except
 * where the dispatcher would not: when it is blank, or when the schema also takes strings.
 */
function readText(
  element: Element,
  shape: SchemaShape,
  refusal: (problem: string) => Error,
): unknown {
  const { text } = element;
  const { types } = shape;
  if (text.trim() === '') return readBlank(text, shape);
  if (types && (types.size === 1 || !types.has('string'))) return text;

  const literal = text.trim();
  const type = literalType(literal);
  const fits = type && (!types || types.has(type) || (type === 'integer' && types.has('number')));
  if (!fits) return text;
  const isScalar = type !== 'array' && type !== 'object';
  if (isScalar && !takesAsString(shape, text)) return JSON.parse(literal);

  // An ambiguous number stays text, which loses nothing. Others are refused: "false" is truthy.
  const markedAsText = !element.verbatim && element.source.includes('<![CDATA[');
  if (type === 'integer' || type === 'number' || markedAsText) return text;
  const how = type === 'null' ? 'write an empty element with nil="true".' : AS_ONE_OBJECT;
  throw refusal(
    `${quote(literal, 40)} could be text or a JSON ${type}. ` +
      `For text, write <PARAMETER_NAME><![CDATA[…]]></PARAMETER_NAME>. Otherwise, ${how}`,
  );
}

/** The JSON type that `text` also spells, if any. A number counts only if it reads back the same. */
function literalType(text: string): JsonType | undefined {
  if (!/^(?:[[{\d-]|null|true|false)/.test(text)) return undefined;
  if (text.length > LONGEST_PARSED) return BRACKETS[`${text.at(0)}${text.at(-1)}`];
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'number' && String(value) !== text ? undefined : jsonTypeOf(value);
  } catch {
    return undefined;
  }
}
