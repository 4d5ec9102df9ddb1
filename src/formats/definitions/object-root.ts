import { intersect, mergeAllOf, union } from '../../core/intersect';
import { isRecord, type JsonSchema, listOf, propertiesOf } from '../../core/json-schema';
import { definitionName, type Inlined } from './inline-references';
import { describeRules } from './move-rules';
import { UnsendableSchema } from './unsendable-schema';

/**
 * The schema as one plain object, the only root that providers take. Alternatives pool their
 * properties, and the rule that chooses among them moves into the description.
 */
export function objectRoot({ schema, definitions }: Inlined): {
  root: JsonSchema;
  keysDiffer: boolean;
} {
  let keysDiffer = false;
  function flatten(node: JsonSchema, open: readonly unknown[]): JsonSchema {
    const { $ref, ...own } = node;
    if (open.includes($ref)) throw new UnsendableSchema('its schema is defined only by itself');
    const target = typeof $ref === 'string' ? definitions.get(definitionName($ref)) : undefined;
    const whole = target ? intersect(own, flatten(target, [...open, $ref])) : own;
    const merged = mergeAllOf(whole, (member) => flatten(member, open));
    return [merged.anyOf, merged.oneOf]
      .filter(Array.isArray)
      .map((options) => options.filter(isRecord).map((option) => flatten(option, open)))
      .reduce((all, options) => {
        const added = withoutDeclared(pool(options), all);
        const keys = Object.keys(propertiesOf(added));
        keysDiffer ||= options.some((o) =>
          keys.some((key) => !Object.hasOwn(propertiesOf(o), key)),
        );
        return intersect(all, added);
      }, merged);
  }

  const { allOf, anyOf, oneOf, not, enum: values, const: only, ...root } = flatten(schema, []);
  if (![root.type ?? 'object'].flat().includes('object')) {
    throw new UnsendableSchema('its parameters are not an object');
  }
  const plain = { ...root, type: 'object', properties: propertiesOf(root) };
  const rules = { allOf, anyOf, oneOf, not, enum: values, const: only };
  return { root: describeRules(plain, rules), keysDiffer };
}

/** An object schema that allows every one of the alternatives. */
function pool(options: JsonSchema[]): JsonSchema {
  const properties = new Map<string, unknown[]>();
  for (const [key, schema] of options.flatMap((option) => Object.entries(propertiesOf(option)))) {
    properties.set(key, [...(properties.get(key) ?? []), schema]);
  }
  const required = listOf(options[0]?.required).filter((key) =>
    options.every((option) => listOf(option.required).includes(key)),
  );
  return {
    properties: Object.fromEntries([...properties].map(([key, list]) => [key, union(list)])),
    ...(required.length > 0 && { required }),
  };
}

/** What one alternative says about a shared property does not hold under the others. */
function withoutDeclared(pooled: JsonSchema, root: JsonSchema): JsonSchema {
  const declared = propertiesOf(root);
  const added = Object.entries(propertiesOf(pooled)).filter(([k]) => !Object.hasOwn(declared, k));
  return { ...pooled, properties: Object.fromEntries(added) };
}
