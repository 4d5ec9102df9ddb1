import { externalType } from '../../../registry/types/named-type';
import type { Field, ObjectType, ValueType } from '../../../schema/model';

/**
 * An object as a client sends it: plain data under the names in the JSON. Reading it runs none of
 * the application's code. Transforms and custom validators run once, in its pipes, behind its guards.
 */
export function wireType(root: ObjectType): ObjectType {
  const objects = new Map<ObjectType, ObjectType>();

  function convert(type: ValueType): ValueType {
    switch (type.kind) {
      case 'object':
        return objects.get(type) ?? convertObject(type);
      case 'nullable':
        return { ...type, type: convert(type.type) };
      case 'array':
      case 'set':
        return { kind: 'array', items: convert(type.items) };
      case 'record':
      case 'map':
        return { kind: 'record', items: convert(type.items) };
      case 'tuple':
        return { ...type, items: type.items.map(convert), rest: type.rest && convert(type.rest) };
      case 'union':
        return { ...type, options: type.options.map(convert) };
      case 'fromString':
        return { kind: 'string' };
      case 'external':
        return externalType(type.schema, { where: root.name });
      default:
        return type;
    }
  }

  function convertObject(type: ObjectType): ObjectType {
    const plain: ObjectType = { ...type, create: () => ({}), fields: [] };
    objects.set(type, plain);
    plain.fields = type.fields.filter(({ role }) => role !== 'hidden').map(convertField);
    return plain;
  }

  function convertField({ transform, checks, role: _role, ...field }: Field): Field {
    // Behind a transform or a condition, a rule may not be about the value that is sent.
    const holds = checks && !transform && !checks.condition;
    const rules = checks?.rules.filter((rule) => rule.builtIn && !rule.conditional) ?? [];
    const kept = holds ? { ...checks, rules } : undefined;
    return { ...field, key: field.name, type: convert(field.type), checks: kept };
  }

  return convertObject(root);
}
