import { isRecord, listOf, propertiesOf, resolveReference, type Tool } from '../../extend';
import type { JsonSchema } from '../../index';

interface Declaration {
  method: string;
  aliases: string[];
}

/** Each tool is declared once, since every view describes `run_code` anew, mostly over the same tools. */
const declared = new WeakMap<Tool, Declaration>();

/** Tools as the TypeScript declaration of `tools`. */
export function declarationsOf(tools: readonly Tool[]): string {
  const sorted = tools.toSorted((a, b) => (a.info.name < b.info.name ? -1 : 1));
  const declarations = sorted.map((tool) => {
    if (!declared.has(tool)) declared.set(tool, declare(tool));
    return declared.get(tool)!;
  });
  return [
    ...declarations.flatMap(({ aliases }) => aliases),
    'declare const tools: {',
    ...declarations.map(({ method }) => `  ${method}`),
    '};',
  ].join('\n');
}

/** Whether a script gets the text from a tool's `toModel` in place of its data. */
export const givesText = (tool: Tool | undefined) => tool?.toModel !== undefined && !tool.toStep;

function declare(tool: Tool): Declaration {
  const { name, description, parameters, output } = tool.info;
  // Other characters are written as their codes, so that different names give different identifiers.
  const prefix = name.replace(/^\d|[^A-Za-z0-9_]/g, (unit) => `$${unit.charCodeAt(0)}$`);
  const input = schemaToType(parameters, `${prefix}_In`);
  const result = schemaToType(
    givesText(tool) ? { type: 'string' } : (output ?? {}),
    `${prefix}_Out`,
  );
  const mayBeEmpty =
    listOf(parameters.required).length === 0 &&
    !['$ref', 'allOf', 'anyOf', 'oneOf'].some((keyword) => keyword in parameters);
  const args = input.type === '{}' ? '' : `args${mayBeEmpty ? '?' : ''}: ${input.type}`;
  return {
    method: `${comment(description)}${propertyName(name)}(${args}): Promise<${result.type}>;`,
    aliases: [...input.aliases, ...result.aliases],
  };
}

/** The keywords that a type cannot say. They become tags in a comment. */
const RULES = [
  ...['format', 'pattern', 'minLength', 'maxLength'],
  ...['minimum', 'exclusiveMinimum', 'maximum', 'exclusiveMaximum', 'multipleOf'],
  ...['minItems', 'maxItems', 'uniqueItems', 'contains', 'minProperties', 'maxProperties'],
  ...['propertyNames', 'dependentRequired', 'not', 'if', 'then', 'else', 'default', 'deprecated'],
];

const SCALARS = new Map([
  ['string', 'string'],
  ['number', 'number'],
  ['integer', 'number'],
  ['boolean', 'boolean'],
  ['null', 'null'],
]);

/** A type's text. `isCompound` says that it needs parentheses inside another. */
interface Type {
  text: string;
  isCompound?: boolean;
}

const UNKNOWN: Type = { text: 'unknown' };

/**
 * A JSON Schema as a TypeScript type. Each schema that it refers to becomes an alias whose name
 * starts with `prefix`.
 */
function schemaToType(root: JsonSchema, prefix: string): { type: string; aliases: string[] } {
  const names = new Map<JsonSchema, string>();
  /** References met since the last object or array. TypeScript refuses an alias for itself. */
  let unguarded: JsonSchema[] = [];
  const aliases: string[] = [];

  function referenceTo(reference: string): Type {
    const target = resolveReference(reference, root);
    if (!target || unguarded.includes(target)) return UNKNOWN;
    let name = names.get(target);
    if (name === undefined) {
      const label = reference.slice(reference.lastIndexOf('/') + 1).replace(/[^A-Za-z0-9]/g, '');
      names.set(target, (name = `${prefix}_${label}${names.size + 1}`));
      unguarded.push(target);
      aliases.push(`${about(target)}type ${name} = ${typeOf(target).text};`);
      unguarded.pop();
    }
    return { text: name };
  }

  function memberType(schema: unknown): Type {
    const outer = unguarded;
    unguarded = [];
    const type = typeOf(schema);
    unguarded = outer;
    return type;
  }

  /** For a schema that has no property to put its comment on. */
  function commented(schema: unknown, type: Type): Type {
    const note = about(schema);
    return note ? { text: note + type.text, isCompound: true } : type;
  }

  function typeOf(schema: unknown): Type {
    if (schema === false) return { text: 'never' };
    if (!isRecord(schema)) return UNKNOWN;
    const each = (list: unknown) => listOf(list).map((part) => commented(part, typeOf(part)));
    const parts = [
      typeof schema.$ref === 'string' ? referenceTo(schema.$ref) : UNKNOWN,
      ownType(schema),
      ...each(schema.allOf),
      ...[schema.anyOf, schema.oneOf].map((list) => (list ? join(each(list), '|') : UNKNOWN)),
    ].filter(({ text }) => text !== 'unknown');
    return parts.length === 0 ? UNKNOWN : join(parts, '&');
  }

  function ownType(schema: JsonSchema): Type {
    const values = 'const' in schema ? [schema.const] : schema.enum;
    if (Array.isArray(values))
      return join(
        values.map((value) => ({ text: literal(value) })),
        '|',
      );
    const kinds = [schema.type ?? impliedKind(schema) ?? []].flat();
    if (kinds.length === 0) return UNKNOWN;
    const types = kinds.map((kind) => {
      if (kind === 'object') return objectType(schema);
      if (kind === 'array') return arrayType(schema);
      return { text: SCALARS.get(kind as string) ?? 'unknown' };
    });
    return join(schema.nullable === true ? [...types, { text: 'null' }] : types, '|');
  }

  function arrayType({ items, prefixItems, minItems }: JsonSchema): Type {
    const leading = listOf(prefixItems ?? items).map((item, index) => {
      const type = commented(item, memberType(item));
      return index < Number(minItems) ? type.text : `${enclosed(type)}?`;
    });
    const rest = `${enclosed(commented(items, memberType(items)))}[]`;
    if (leading.length === 0) return { text: rest };
    return { text: `[${(items === false ? leading : [...leading, `...${rest}`]).join(', ')}]` };
  }

  function objectType(schema: JsonSchema): Type {
    const required = new Set(listOf(schema.required).map(String));
    const properties = new Map(Object.entries(propertiesOf(schema)));
    for (const name of required) if (!properties.has(name)) properties.set(name, true);
    const members = [...properties].map(([name, property]) => {
      const mark = required.has(name) ? '' : '?';
      return `${about(property)}${propertyName(name)}${mark}: ${memberType(property).text}`;
    });

    const { additionalProperties: others, patternProperties } = schema;
    const isOpen = others ?? (members.length === 0 && !isRecord(schema.properties));
    if (isOpen || patternProperties) {
      // Beside named properties the type is `unknown`, since an index signature must fit those too.
      const type = members.length > 0 || patternProperties ? UNKNOWN : memberType(others);
      members.push(`${about(others)}[key: string]: ${type.text}`);
    }
    return { text: members.length === 0 ? '{}' : `{ ${members.join('; ')} }` };
  }

  return { type: commented(root, typeOf(root)).text, aliases };
}

function impliedKind(schema: JsonSchema): string | undefined {
  if (schema.properties ?? schema.required ?? schema.additionalProperties) return 'object';
  return (schema.items ?? schema.prefixItems) ? 'array' : undefined;
}

/** A schema's description and rules. */
function about(schema: unknown): string {
  if (!isRecord(schema)) return '';
  const { description, type } = schema;
  const rules = RULES.filter((keyword) => schema[keyword] !== undefined).map((keyword) => {
    const value = schema[keyword];
    const isBare = typeof value === 'string' && keyword !== 'default';
    return `@${keyword} ${isBare ? value : JSON.stringify(value)}`;
  });
  const integer = [type].flat().includes('integer') ? '@integer' : '';
  return comment([typeof description === 'string' ? description : '', integer, ...rules].join(' '));
}

/** A doc comment on one line, with a space after it. No text can end it early. */
function comment(text: string): string {
  const line = text.replace(/[\s\u0085]+/g, ' ').trim();
  return line && `/** ${line.replaceAll('*/', '*\\/')} */ `;
}

const propertyName = (name: string) =>
  /^[A-Za-z_$][\w$]*$/.test(name) && name !== 'new' ? name : literal(name);

const literal = (value: unknown) =>
  JSON.stringify(value).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');

const enclosed = ({ text, isCompound }: Type) => (isCompound ? `(${text})` : text);

function join(types: Type[], operator: '|' | '&'): Type {
  if (types.length <= 1) return types[0] ?? { text: 'never' };
  const texts = types.map((type) => (operator === '&' ? enclosed(type) : type.text));
  return { text: [...new Set(texts)].join(` ${operator} `), isCompound: true };
}
