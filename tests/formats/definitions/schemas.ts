import { ToolInfo } from 'toolbind';
import { providers } from '../scripted/providers';

export const STRING = { type: 'string' };

/** An object schema in which every property is required, unless `rest` says otherwise. */
export const object = (properties, rest = {}) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  ...rest,
});

export const tool = (schema, name = 'ship') => new ToolInfo(name, 'Ships an order.', schema);

/** The schema as it is sent to a provider, having passed that provider's rules. */
export function sent(name, schema, options?) {
  const { format, schemas, check } = providers[name];
  const [result] = schemas(format.describe([tool(schema)], options));
  check(result, options?.strict);
  return result;
}

export const TREE = object(
  { root: { $ref: '#/$defs/Node', description: 'The top.' } },
  { $defs: { Node: object({ children: { type: 'array', items: { $ref: '#/$defs/Node' } } }) } },
);
