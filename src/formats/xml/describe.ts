import {
  isRecord,
  type JsonSchema,
  listOf,
  propertiesOf,
  resolveReference,
} from '../../core/json-schema';
import { modernise } from '../../core/modernise';
import { SchemaShape } from '../../core/schema-shape';
import { isSizedNumber, SIZED_NUMBERS } from '../../core/sized-numbers';
import type { ToolInfo } from '../../core/tool-info';
import { parametersOf } from '../definitions/parameters-of';
import { writeXml, type XmlNode } from './write-xml';

/** Keywords that get an element of their own. The others go into `<schema>` as JSON. */
const PLAIN_KEYWORDS = [
  ...['default', 'const', 'enum', 'format', 'pattern', 'minLength', 'maxLength'],
  ...['minimum', 'exclusiveMinimum', 'maximum', 'exclusiveMaximum', 'multipleOf'],
  ...['minItems', 'maxItems', 'uniqueItems'],
];
const SAYS_NOTHING = ['$comment', 'title'];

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
