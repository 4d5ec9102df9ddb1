import type { JsonSchema } from '../core/tool-info';
import { STRICTER } from '../json/intersect';
import { mapSubschemas, resolveReference } from '../json/json-schema';
import { jsonTypeOf } from '../json/schema-shape';
import {
  eachOf,
  type Field,
  isLiteral,
  type ObjectType,
  type Rule,
  type ValueType,
  withoutNull,
} from './model';

/** The JSON Schema of a type. Objects are written in place, unless they contain themselves. */
export function toJsonSchema(type: ValueType): JsonSchema {
  const writer = new SchemaWriter(type);
  return writer.finish(writer.write(type));
}

/** The schema of one field, with its rules and without the insides of the objects that it holds. */
export function schemaOfField(field: Field) {
  const writer = new SchemaWriter(undefined);
  const keywordRules = new Set<Rule>();
  return { schema: writer.finish(writer.writeField(field, keywordRules)), keywordRules };
}

class SchemaWriter {
  private readonly definitions = new Map<string, JsonSchema>();
  private readonly references = new Map<object, JsonSchema>();
  private readonly open = new Set<ObjectType>();

  /** Without a root, the writer does not look inside objects. */
  constructor(private readonly root: ValueType | undefined) {}

  finish(schema: JsonSchema): JsonSchema {
    if (this.definitions.size === 0) return schema;
    return { ...schema, $defs: Object.fromEntries(this.definitions) };
  }

  /** Gives a new object each time, which the caller may add to. */
  write(type: ValueType, items?: JsonSchema): JsonSchema {
    switch (type.kind) {
      case 'any':
        return {};
      case 'string':
      case 'boolean':
        return { type: type.kind };
      case 'fromString':
        return { type: 'string' };
      case 'date':
        return { type: 'string', format: 'date-time' };
      case 'number':
      case 'integer':
      case 'bigint':
        return {
          type: type.kind === 'number' ? 'number' : 'integer',
          ...(type.range && { minimum: Number(type.range[0]), maximum: Number(type.range[1]) }),
        };
      case 'enum':
        return enumSchema(type.values);
      case 'nullable':
        return orNull(this.write(type.type, items));
      case 'array':
      case 'set':
        return { type: 'array', items: items ?? this.write(type.items) };
      case 'record':
      case 'map':
        return { type: 'object', additionalProperties: items ?? this.write(type.items) };
      case 'tuple':
        return {
          type: 'array',
          ...(type.items.length > 0 && { prefixItems: type.items.map((item) => this.write(item)) }),
          minItems: type.minItems,
          ...(type.rest ? { items: this.write(type.rest) } : { maxItems: type.items.length }),
        };
      case 'union':
        return { anyOf: type.options.map((option) => this.write(option)) };
      case 'object':
        return this.root ? this.writeObject(type) : { type: 'object' };
      case 'external':
        return type === this.root ? type.schema : this.embed(type.schema, type.schema);
    }
  }

  writeField(field: Field, keywordRules?: Set<Rule>): JsonSchema {
    const rules = field.checks?.rules ?? [];
    const transformed = field.transform?.typed === 'input';
    const scope = field.checks?.condition ? 'sometimes' : transformed ? 'transformed' : 'always';
    const type = withoutNull(field.type);
    const item = eachOf(type);
    const forItems = item ? rules.filter((rule) => rule.each) : [];
    const items = item && stateRules(this.write(item), item, forItems, scope, keywordRules);

    let schema = this.write(type, items);
    if (field.description) schema.description = field.description;
    const forValue = item ? rules.filter((rule) => !rule.each) : rules;
    stateRules(schema, type, forValue, scope, keywordRules);
    if (field.type.kind === 'nullable') schema = orNull(schema);
    const shown = field.default ?? field.shownDefault;
    if (isShowable(shown)) schema.default = shown;
    return schema;
  }

  private writeObject(type: ObjectType): JsonSchema {
    if (this.open.has(type) || this.references.has(type)) return this.referTo(type, type.name);
    this.open.add(type);
    const fields = type.fields.filter((field) => field.role !== 'hidden');
    const properties = Object.fromEntries(fields.map((f) => [f.name, this.writeField(f)]));
    const required = fields.filter((field) => field.required).map((field) => field.name);
    this.open.delete(type);
    if (type === this.root && fields.length === 0) return { type: 'object', properties };
    const schema = {
      type: 'object',
      properties,
      ...(required.length > 0 && { required }),
      additionalProperties: false,
    };
    if (!this.references.has(type)) return schema;
    const reference = this.referTo(type, type.name, () => schema);
    return type === this.root ? schema : reference;
  }

  /** Moves what a foreign schema refers to into our `$defs`, where its pointers would not reach. */
  private embed(schema: JsonSchema, root: JsonSchema): JsonSchema {
    const { $schema, $id, $defs, definitions, ...rest } = schema;
    const copy = mapSubschemas(rest, (subschema) => this.embed(subschema, root));
    const target = typeof copy.$ref === 'string' && resolveReference(copy.$ref, root);
    if (!target) return copy;
    const name = (copy.$ref as string).split('/').at(-1) ?? '';
    const define = this.references.has(target) ? undefined : () => this.embed(target, root);
    return { ...copy, ...this.referTo(target, name, define) };
  }

  private referTo(source: object, wanted: string, define?: () => JsonSchema): JsonSchema {
    let reference = this.references.get(source);
    if (!reference) {
      const stem = wanted.replace(/\W/g, '') || 'Value';
      let name = stem;
      for (let n = 2; this.definitions.has(name); n++) name = `${stem}${n}`;
      this.definitions.set(name, {});
      this.references.set(source, (reference = { $ref: `#/$defs/${name}` }));
    }
    if (define) this.definitions.set((reference.$ref as string).slice('#/$defs/'.length), define());
    return { ...reference };
  }
}

function enumSchema(values: readonly unknown[]): JsonSchema {
  const types = new Set(values.map(jsonTypeOf));
  if (types.has('number')) types.delete('integer');
  return { type: types.size === 1 ? [...types][0] : [...types], enum: [...values] };
}

function orNull(schema: JsonSchema): JsonSchema {
  const { description, ...rest } = schema;
  const keywords = Object.keys(rest);
  if (keywords.length === 0) return schema;
  if (keywords.join() === 'anyOf') {
    return { ...schema, anyOf: [...(rest.anyOf as unknown[]), { type: 'null' }] };
  }
  const simple = rest.type && !['const', '$ref', 'allOf', 'anyOf', 'oneOf'].some((k) => k in rest);
  if (!simple) return { anyOf: [rest, { type: 'null' }], ...(!!description && { description }) };
  return {
    ...schema,
    type: [...new Set([rest.type, 'null'].flat())],
    ...(Array.isArray(rest.enum) && { enum: [...new Set([...(rest.enum as unknown[]), null])] }),
  };
}

/** A default is shown if JSON can hold it. */
const isShowable = (value: unknown): boolean =>
  Array.isArray(value) ? value.every(isShowable) : isLiteral(value);

/**
 * Adds each rule to `schema`, as keywords or, failing that, as words in its description.
 * `scope` says when they hold: always, under a condition, or of what a transform makes of the value.
 * `keywordRules` collects those that needed no words.
 */
function stateRules(
  schema: JsonSchema,
  type: ValueType,
  rules: readonly Rule[],
  scope: 'always' | 'sometimes' | 'transformed',
  keywordRules?: Set<Rule>,
): JsonSchema {
  const always: string[] = [];
  const sometimes: string[] = [];
  for (const rule of rules) {
    const { words, loose } = rule.meaning;
    const keywords = scope === 'always' && rule.meaning.keywords?.(type);
    if (scope === 'sometimes' || rule.conditional) sometimes.push(words);
    else if (!keywords || !addKeywords(schema, keywords) || loose) always.push(words);
    else keywordRules?.add(rule);
  }
  addSentence(schema, scope === 'transformed' ? 'Once converted, must be' : 'Must be', always);
  addSentence(schema, 'Where it applies, must be', sometimes);
  return schema;
}

/** False, with nothing added, if the schema already has another value that must also hold. */
function addKeywords(schema: JsonSchema, keywords: JsonSchema): boolean {
  for (const key in keywords) {
    if (key in schema && schema[key] !== keywords[key] && !STRICTER[key]) return false;
  }
  for (const key in keywords) {
    const stricter = key in schema ? STRICTER[key] : undefined;
    schema[key] = stricter?.(schema[key] as number, keywords[key] as number) ?? keywords[key];
  }
  return true;
}

function addSentence(schema: JsonSchema, start: string, phrases: string[]): void {
  if (phrases.length === 0) return;
  const before = typeof schema.description === 'string' ? schema.description : '';
  const sentence = `${start} ${[...new Set(phrases)].join(', and ')}.`;
  schema.description = before ? `${before.replace(/(?<![.!?:])$/, '.')} ${sentence}` : sentence;
}
