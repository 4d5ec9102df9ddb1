import type { JsonSchema } from '../../core/tool-info';
import { isRecord, listOf, mapSubschemas, propertiesOf } from '../../json/json-schema';

/** The sizes that providers limit in strict mode. */
export interface Size {
  properties: number;
  optionalProperties: number;
  unions: number;
  /** Levels of objects. */
  depth: number;
  enumValues: number;
  /** Of property names, definition names and enum values. */
  characters: number;
  /** Of the longest enum that has more than 250 values. */
  longEnumCharacters: number;
}

/** Measures a schema that is already in a strict subset. */
export function measure(root: JsonSchema): Size {
  const size: Size = {
    properties: 0,
    optionalProperties: 0,
    unions: 0,
    depth: 0,
    enumValues: 0,
    characters: isRecord(root.$defs) ? lengthOf(Object.keys(root.$defs)) : 0,
    longEnumCharacters: 0,
  };
  function visit(schema: JsonSchema, above: number): JsonSchema {
    const keys = Object.keys(propertiesOf(schema));
    const values = listOf(schema.enum);
    const depth = schema.properties ? above + 1 : above;
    size.properties += keys.length;
    size.optionalProperties += keys.length - listOf(schema.required).length;
    size.unions += schema.anyOf || Array.isArray(schema.type) ? 1 : 0;
    size.depth = Math.max(size.depth, depth);
    size.enumValues += values.length;
    size.characters += lengthOf(keys) + lengthOf(values);
    if (values.length > 250) {
      size.longEnumCharacters = Math.max(size.longEnumCharacters, lengthOf(values));
    }
    return mapSubschemas(schema, (subschema) => visit(subschema, depth));
  }
  visit(root, 0);
  return size;
}

const lengthOf = (values: unknown[]) =>
  values.reduce<number>((sum, value) => sum + String(value).length, 0);
