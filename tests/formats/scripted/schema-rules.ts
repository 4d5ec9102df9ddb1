// What each provider is documented or reported to refuse in a tool's schema. Written apart from
// the formats' own tables, so that a slip there shows here.
import assert from 'node:assert/strict';
import { forEachJSONSchemaChild, toStrictJsonSchema } from 'openai/lib/transform';

function walk(schema, visit) {
  if (typeof schema !== 'object') return;
  visit(schema);
  forEachJSONSchemaChild(schema, [], (child) => walk(child, visit));
}

function onlyKeywords(schema, allowed) {
  const others = Object.keys(schema).filter((keyword) => !allowed.split(' ').includes(keyword));
  assert.deepEqual(others, [], 'unsupported keywords');
}

function objectRoot(root) {
  assert.equal(root.type, 'object', 'the root must be an object');
  for (const keyword of ['anyOf', 'oneOf', 'allOf', 'enum', 'not', '$ref']) {
    assert(!(keyword in root), `${keyword} at the root`);
  }
}

const has = (schema, type) => [schema.type].flat().includes(type);

export function checkOpenAI(root, strict) {
  objectRoot(root);
  walk(root, (schema) => assert(!has(schema, 'array') || schema.items, 'array without items'));
  if (!strict) return;
  // The SDK's check repairs what it can, so passing means coming back unchanged.
  assert.equal(JSON.stringify(toStrictJsonSchema(root)), JSON.stringify(root));
  walk(root, (schema) => assert(schema.type ?? schema.anyOf ?? schema.$ref, 'no type'));
}

/** Bedrock's subset is taken to be the same. */
export function checkAnthropic(root, strict) {
  objectRoot(root);
  walk(root, (schema) => assert(!Array.isArray(schema.items), 'not draft 2020-12'));
  if (!strict) return;
  walk(root, (schema) => {
    onlyKeywords(
      schema,
      'type title description default enum const anyOf properties required additionalProperties ' +
        'items minItems format pattern $ref $defs',
    );
    assert(schema.type ?? schema.anyOf ?? schema.$ref, 'no type');
    assert(!(schema.anyOf && (schema.type || schema.properties)), 'anyOf beside a type');
    assert(!has(schema, 'object') || schema.additionalProperties === false, 'open object');
    assert((schema.minItems ?? 0) <= 1, 'minItems above 1');
  });
}

export function checkGemini(root) {
  objectRoot(root);
  walk(root, (schema) => {
    onlyKeywords(
      schema,
      schema.$ref
        ? '$ref'
        : '$defs type format title description enum items prefixItems minItems maxItems minimum ' +
            'maximum anyOf oneOf properties additionalProperties required',
    );
  });
}

/** The older field of a declaration, which takes a subset of OpenAPI. */
export function checkGeminiParameters(root) {
  walk(root, (schema) => {
    onlyKeywords(
      schema,
      'type nullable format title description default example enum items properties required anyOf ' +
        'pattern minimum maximum minLength maxLength minItems maxItems minProperties maxProperties',
    );
    assert(!Array.isArray(schema.type), 'a list of types');
    assert(!has(schema, 'array') || schema.items, 'array without items');
    for (const value of schema.enum ?? []) assert.match(value, /./, 'an enum takes only text');
  });
}
