import { isDeepStrictEqual } from 'node:util';
import { ToolDefinitionError } from '../core/errors';
import { changedInfo, type JsonSchema, type ToolInfo } from '../core/tool-info';
import { decodeArguments } from '../json/arguments';
import { isRecord, listOf, propertiesOf } from '../json/json-schema';
import { SchemaShape, valuesOf } from '../json/schema-shape';
import { quote } from '../runtime/messages';
import { type Field, isLiteral, type Literal, plainObjectType } from '../schema/model';
import { argumentReader } from '../schema/read-arguments';
import { toJsonSchema } from '../schema/to-json-schema';
import { mapEntry, type Tool, type ToolEntry, type ToolSet } from './tool';

/** What a view changes about one tool. The tool keeps everything else. */
export interface Narrowing {
  /** In place of the tool's own. */
  description?: string;
  /**
   * By parameter, the only values that the model may send, or for a list its items. Such a parameter
   * becomes required, since a default could be any value. With no value left, the tool is hidden.
   */
  allow?: Readonly<Record<string, readonly (string | number | boolean)[]>>;
}

/** The keywords of a parameter that still hold beside its allowed values. */
const KEPT = ['title', 'description', 'minItems', 'maxItems', 'uniqueItems'];

/** `source` with one tool narrowed. Throws if there is no such tool or parameter to narrow. */
export function narrowedSet(source: ToolSet, name: string, narrowing: Narrowing): ToolSet {
  const original = source.find(name);
  if (!original) throw cannotNarrow(name, 'there is no such tool in this view.');
  const stray = Object.keys(narrowing).find((key) => key !== 'description' && key !== 'allow');
  if (stray)
    throw cannotNarrow(name, `there is no option ${quote(stray)}. It has description, allow.`);
  const { description, allow = {} } = narrowing;

  let last: [from: ToolEntry, narrowed: ToolEntry | undefined] | undefined;
  const narrow = (entry: ToolEntry | undefined) => {
    if (entry?.name !== name) return entry;
    if (last?.[0] !== entry) {
      const isUsable = fieldsOf(entry.tool().info, allow) !== undefined;
      const change = (tool: Tool) =>
        narrowedTool(tool, description, fieldsOf(tool.info, allow) ?? []);
      last = [entry, isUsable ? mapEntry(entry, change) : undefined];
    }
    return last[1];
  };
  narrow(original);
  return {
    find: (wanted) => narrow(source.find(wanted)),
    list: (options) => source.list(options).flatMap((entry) => narrow(entry) ?? []),
  };
}

/** The narrowed parameters in the type model, or nothing if one of them has no value left. */
function fieldsOf(
  { name: tool, parameters }: ToolInfo,
  allow: Required<Narrowing>['allow'],
): Field[] | undefined {
  const fields: Field[] = [];
  for (const [name, given] of Object.entries(allow)) {
    if (!Object.hasOwn(propertiesOf(parameters), name)) {
      throw cannotNarrow(tool, `it has no parameter ${quote(name)}.`);
    }
    if (!Array.isArray(given) || !given.every(isLiteral)) {
      throw cannotNarrow(tool, `allow.${name} must be a list of strings, numbers or booleans.`);
    }
    const shape = SchemaShape.of(parameters).property(name);
    const isList = shape.types?.has('array') === true;
    const { branches } = isList ? shape.item(0) : shape;
    const values = [...new Set<Literal>(given)].filter((value) =>
      branches.some(
        (branch) => branch.type !== 'null' && (valuesOf(branch)?.includes(value) ?? true),
      ),
    );
    if (values.length === 0) return undefined;
    const items = { kind: 'enum', values } as const;
    fields.push({
      name,
      key: name,
      required: true,
      type: isList ? { kind: 'array', items } : items,
    });
  }
  return fields;
}

function narrowedTool(tool: Tool, description: string | undefined, fields: Field[]): Tool {
  const { info } = tool;
  const type = plainObjectType(info.name, fields);
  const parameters = withProperties(info.parameters, propertiesOf(toJsonSchema(type)));
  const narrowed = changedInfo(info, { description: description ?? info.description, parameters });
  const readAllowed = argumentReader(type);

  const read: Tool['read'] = (raw, limits, context) => {
    const input = decodeArguments(raw, limits);
    const sent = Object.fromEntries(
      Object.entries(input).filter(([key]) => fields.some(({ name }) => name === key)),
    );
    const allowed = readAllowed(sent, limits) as Record<string, unknown>;
    // The tool must get the allowed value itself, and not whatever was read as that value.
    const isExact = fields.every(({ name }) => isDeepStrictEqual(sent[name], allowed[name]));
    return tool.read(isExact ? raw : { ...input, ...allowed }, limits, context);
  };
  return { ...tool, info: narrowed, read };
}

function withProperties(parameters: JsonSchema, narrowed: Record<string, unknown>): JsonSchema {
  if (Object.keys(narrowed).length === 0) return parameters;
  const properties = { ...propertiesOf(parameters) };
  for (const [name, schema] of Object.entries(narrowed)) {
    const own = isRecord(properties[name]) ? Object.entries(properties[name]) : [];
    const kept = Object.fromEntries(own.filter(([keyword]) => KEPT.includes(keyword)));
    properties[name] = { ...(schema as JsonSchema), ...kept };
  }
  const required = [...new Set([...listOf(parameters.required), ...Object.keys(narrowed)])];
  return { ...parameters, properties, required };
}

const cannotNarrow = (tool: string, problem: string) =>
  new ToolDefinitionError(`narrow(${quote(tool)}): ${problem}`);
