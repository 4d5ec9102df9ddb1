import type * as XmlBuilder from 'xmlbuilder2';
import type { JsonSchema, ToolInfo } from '../../core/tool-info';
import { isRecord, listOf, propertiesOf, resolveReference } from '../../json/json-schema';
import { modernise } from '../../json/modernise';
import { SchemaShape } from '../../json/schema-shape';
import { isSizedNumber, SIZED_NUMBERS } from '../../json/sized-numbers';
import { parametersOf } from '../definitions/define-tools';

/** Keywords that get an element of their own. The others go into `<schema>` as JSON. */
const PLAIN_KEYWORDS = [
  ...['default', 'const', 'enum', 'format', 'pattern', 'minLength', 'maxLength'],
  ...['minimum', 'exclusiveMinimum', 'maximum', 'exclusiveMaximum', 'multipleOf'],
  ...['minItems', 'maxItems', 'uniqueItems'],
];
const SAYS_NOTHING = ['$comment', 'title'];

export const CALL_LAYOUT = `<invoke>
<tool_name>TOOL_NAME</tool_name>
<parameters>
<PARAMETER_NAME>value</PARAMETER_NAME>
</parameters>
</invoke>`;

const INSTRUCTIONS = `You can call the tools described below. To do so, write one block like this and then stop:

<function_calls>
${CALL_LAYOUT}
</function_calls>

A block may hold several <invoke> elements. The answer comes back in <function_results>, with a <result> or an <error> for each call, in order. Never write results yourself.

Parameters:
- Give each parameter once. Leave out only those marked <optional>. Add none that is not described.
- Further elements of a <parameter> are JSON Schema keywords, and <schema> holds more of them. They are enforced. A $ref points into the tool's own parameters and <schema>.
- Types such as i32, u8 and f64 are numbers with Rust's ranges. A value whose type is a class name is written as text.

Values:
- Write a value directly between its tags, without quotes. Spaces and line breaks in it are kept, except that a line break at its very start is dropped together with one at its very end.
- In every value write & as &amp; and < as &lt;, or else put the whole value in <![CDATA[ and ]]>.
- Write arrays and objects as JSON, and null as <PARAMETER_NAME nil="true"/>.
- If a parameter takes text as well as other types, or its name cannot be a tag, write all the parameters as one JSON object: <parameters>{"name": "value"}</parameters>.`;

export const prompt = (infos: readonly ToolInfo[]): string =>
  `${INSTRUCTIONS}\n\n${describeTools(infos)}`;

export const describeTools = (infos: readonly ToolInfo[]): string =>
  writeXml(['tools', infos.map(toolNode)]);

export const describeTool = (info: ToolInfo): string => writeXml(toolNode(info));

function toolNode(info: ToolInfo): XmlNode {
  const root = modernise(parametersOf(info));
  const schema = inlined(root, root);
  const properties = new Map(Object.entries(propertiesOf(schema)));
  const required = listOf(schema.required).map(String);
  const parameters = [...new Set([...properties.keys(), ...required])].map((name) =>
    parameterNode(
      { root, typeNames: info.typeNames },
      name,
      properties.get(name),
      required.includes(name),
    ),
  );
  const told = ['type', 'properties', 'required'];
  // The prompt says once, for all tools, that there are no other parameters.
  if (typeof schema.additionalProperties === 'boolean') told.push('additionalProperties');
  return [
    'tool_description',
    [
      ['tool_name', info.name],
      ['description', info.description],
      ['parameters', parameters],
      ...remainder(schema, told),
    ],
  ];
}

function parameterNode(
  { root, typeNames }: { root: JsonSchema; typeNames: ToolInfo['typeNames'] },
  name: string,
  given: unknown,
  required: boolean,
): XmlNode {
  const schema = isRecord(given) ? inlined(given, root) : given === false ? { not: {} } : {};
  const typeName = Object.hasOwn(typeNames ?? {}, name) ? typeNames?.[name] : undefined;
  const types = [...(SchemaShape.of(schema, root).types ?? ['any'])];
  const type = typeName ? [typeName, ...types.filter((one) => one === 'null')] : types;

  const children: XmlNode[] = Object.entries({ name, type: type.join(' | ') });
  const { description } = schema;
  if (typeof description === 'string' && description) children.push(['description', description]);
  if (!required) children.push(['optional', 'true']);
  const implied = rangeOf(typeName);
  for (const keyword of PLAIN_KEYWORDS) {
    const value = schema[keyword];
    if (value === undefined || value === implied[keyword]) continue;
    children.push([keyword, typeof value === 'string' ? value : JSON.stringify(value)]);
  }
  children.push(...remainder(schema, ['type', 'description', ...PLAIN_KEYWORDS]));
  return ['parameter', children];
}

/** The bounds that the name of a sized number already states. */
function rangeOf(typeName: string | undefined): JsonSchema {
  const range = isSizedNumber(typeName) ? SIZED_NUMBERS[typeName] : undefined;
  return range ? { minimum: Number(range[0]), maximum: Number(range[1]) } : {};
}

/** `schema` with the keywords of its `$ref` in place, unless that would hide one of its own. */
function inlined(schema: JsonSchema, root: JsonSchema): JsonSchema {
  const { $ref, ...own } = schema;
  const target = typeof $ref === 'string' ? resolveReference($ref, root) : undefined;
  if (!target || target === root) return schema;
  const clashes = Object.keys(own).some((key) => key !== 'description' && key in target);
  return clashes ? schema : { ...target, ...own };
}

/** Whatever has not been told yet, so that no keyword is ever lost. */
function remainder(schema: JsonSchema, told: readonly string[]): XmlNode[] {
  const rest = Object.entries(schema).filter(
    ([key, value]) => value !== undefined && !told.includes(key) && !SAYS_NOTHING.includes(key),
  );
  return rest.length > 0 ? [['schema', JSON.stringify(Object.fromEntries(rest))]] : [];
}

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
  // Loaded on first use: it takes longer to load than all of toolbind.
  const { create } = require('xmlbuilder2') as typeof XmlBuilder;
  const document = create({ invalidCharReplacement: '\ufffd' });
  append(document, root);
  return document.end({ headless: true, prettyPrint: true, allowEmptyTags: true });
}

function append(parent: Builder, [name, content]: XmlNode): void {
  const element = parent.ele(name);
  if (typeof content !== 'string') content.forEach((child) => append(element, child));
  // `&` and CR are escaped here: xmlbuilder2 leaves entities alone, and XML readers drop a bare CR.
  else element.txt(content.replaceAll('&', '&amp;').replaceAll('\r', '&#13;'));
}
