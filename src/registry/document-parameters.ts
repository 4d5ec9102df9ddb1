import { ToolDefinitionError } from '../core/errors';
import { isRecord, propertiesOf } from '../core/json-schema';
import type { ValueType } from '../schema/model';
import { nearestName } from '../schema/nearest-name';

/** A tool's parameters, with a doc block's words for those that have no description yet. */
export function documentParameters(
  type: ValueType,
  listed: ReadonlyMap<string, string>,
  origin: string,
): ValueType {
  if (listed.size === 0) return type;
  const properties = type.kind === 'external' ? propertiesOf(type.schema) : {};
  const names =
    type.kind === 'object' ? type.fields.map(({ name }) => name) : Object.keys(properties);
  for (const name of listed.keys()) {
    if (names.includes(name)) continue;
    const nearest = nearestName(name, names);
    throw new ToolDefinitionError(
      `${origin}: the description lists "${name}", which is not a parameter. ` +
        (nearest ? `Did you mean "${nearest}"?` : 'Remove it, or declare it with @Param.'),
    );
  }
  if (type.kind === 'object') {
    const fields = type.fields.map((field) => ({
      ...field,
      description: field.description ?? listed.get(field.name),
    }));
    return { ...type, fields };
  }
  if (type.kind !== 'external') return type;
  const described = Object.entries(properties).map(([name, schema]) => {
    const words = listed.has(name) &&
      isRecord(schema) && { description: listed.get(name), ...schema };
    return [name, words || schema] as const;
  });
  return { ...type, schema: { ...type.schema, properties: Object.fromEntries(described) } };
}
