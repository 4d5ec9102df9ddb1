import { quote } from '../../core/excerpt';
import { distinct, intersect, mergeAllOf } from '../../core/intersect';
import { isRecord, type JsonSchema, listOf, propertiesOf } from '../../core/json-schema';
import type { Traits } from './define-tools';
import { moveRules } from './move-rules';
import { UnsendableSchema } from './unsendable-schema';
import { restrictTo, typesOf } from './schema-types';
import type { StrictSubset } from './strict-subsets';
import { anyItem } from './tuples';

/** Shared rules are copied into each alternative, so nested unions multiply. */
const MAX_SUBSCHEMAS = 20_000;

/** `root` in a provider's strict subset. Rules outside the subset move into descriptions. */
export function strictSchema(root: JsonSchema, traits: Traits, subset: StrictSubset) {
  if (traits.recursive && !subset.recursion) throw new UnsendableSchema('its schema is recursive');
  // The model would have to send every alternative's keys at once, which fits none of them.
  if (traits.keysDiffer && !subset.optionalProperties) {
    throw new UnsendableSchema(
      'its arguments are a union of objects. Move the union into one parameter',
    );
  }
  const rewriter = new StrictRewriter(subset);
  const { $defs, ...body } = root;
  const strict = rewriter.rewrite(body, '');
  if (!isRecord($defs)) return strict;
  const definitions = Object.entries($defs).map(([k, schema]) => [k, rewriter.rewrite(schema, k)]);
  return { ...strict, $defs: Object.fromEntries(definitions) as JsonSchema };
}

class StrictRewriter {
  private subschemas = 0;

  constructor(private readonly subset: StrictSubset) {}

  rewrite(node: unknown, path: string): JsonSchema {
    if (++this.subschemas > MAX_SUBSCHEMAS) throw new UnsendableSchema('its schema is too large');
    const schema = mergeAllOf(isRecord(node) ? node : {});
    const { $ref, ...beside } = schema;
    if ($ref !== undefined) {
      // Nothing may stand beside a reference, not even a description.
      if (Object.keys(beside).length === 0) return schema;
      return { ...moveRules(beside, { description: true }), anyOf: [{ $ref }] };
    }
    if (schema.anyOf ?? schema.oneOf) return this.alternatives(schema, path);

    const types = typesOf(schema);
    if (!types) throw unsendable(path, 'allows any value. Give it a type');
    if (types.length === 0) throw unsendable(path, 'allows no value: its type and enum disagree');
    if (types.length > 1 && !this.subset.typeLists) {
      return this.alternatives({ ...schema, anyOf: types.map((type) => ({ type })) }, path);
    }
    const typed = restrictTo(types, schema);
    if (types.includes('object')) Object.assign(typed, this.closedObject(typed, path));
    if (types.includes('array')) typed.items = this.rewrite(anyItem(typed), `${path}[]`);
    return moveRules(typed, this.subset.keywords);
  }

  /** Only annotations may stand beside `anyOf`, so each alternative takes the shared rules. */
  private alternatives(schema: JsonSchema, path: string): JsonSchema {
    const keyword = schema.anyOf ? 'anyOf' : 'oneOf';
    const { [keyword]: options, title, description, default: fallback, ...shared } = schema;
    const possible = listOf(options)
      .filter((option) => option !== false)
      .map((option) => intersect(isRecord(option) ? option : {}, shared))
      .filter((option) => typesOf(option)?.length !== 0);
    if (possible.length === 0) throw unsendable(path, 'allows no value');
    const anyOf = distinct(possible.map((option) => this.rewrite(option, path)));
    return moveRules({ title, description, default: fallback, anyOf }, this.subset.keywords);
  }

  private closedObject(schema: JsonSchema, path: string): JsonSchema {
    const declared = Object.entries(propertiesOf(schema)).filter(([, value]) => value !== false);
    // An object that names its keys and is silent on others loses nothing by being closed.
    const open = schema.additionalProperties ?? (declared.length === 0 && path !== '');
    if (open !== false || schema.patternProperties) {
      throw unsendable(path, 'is an object with free keys. Declare its properties');
    }
    const required = new Set(listOf(schema.required) as string[]);
    const missing = [...required].find((key) => !Object.hasOwn(propertiesOf(schema), key));
    if (missing !== undefined) {
      throw unsendable(path, `requires ${quote(missing)} but does not declare it`);
    }
    const { optionalProperties } = this.subset;
    const properties = declared.map(([key, value]) => {
      const strict = this.rewrite(value, path ? `${path}.${key}` : key);
      return [key, optionalProperties || required.has(key) ? strict : orNull(strict)] as const;
    });
    return {
      properties: Object.fromEntries(properties),
      required: optionalProperties ? [...required] : declared.map(([key]) => key),
      additionalProperties: false,
    };
  }
}

function orNull(schema: JsonSchema): JsonSchema {
  if (allowsNull(schema)) return schema;
  if (schema.type === undefined) {
    const { $ref, ...rest } = schema;
    return { ...rest, anyOf: [...($ref ? [{ $ref }] : listOf(schema.anyOf)), { type: 'null' }] };
  }
  const values = Array.isArray(schema.enum) && { enum: [...listOf(schema.enum), null] };
  return { ...schema, type: [schema.type, 'null'].flat(), ...values };
}

function allowsNull(schema: unknown): boolean {
  if (!isRecord(schema)) return false;
  return [schema.type].flat().includes('null') || listOf(schema.anyOf).some(allowsNull);
}

function unsendable(path: string, problem: string): UnsendableSchema {
  return new UnsendableSchema(`${path ? quote(path, 200) : 'the arguments object'} ${problem}`);
}
