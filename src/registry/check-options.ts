import type { FieldOptions, ParamOptions, ToolOptions } from '../../decorators/options';
import { quote } from '../core/excerpt';
import { mistake } from './types/declaration';

const FIELD: (keyof FieldOptions)[] = ['type', 'optional', 'nullable', 'default', 'enum', 'schema'];
const PLAIN: (keyof ToolOptions)[] = ['timeoutMs', 'approval'];

const OPTIONS = {
  '@Tool': ['name', 'description', 'tags', ...PLAIN] satisfies (keyof ToolOptions)[],
  '@Param': [...FIELD, 'validate', 'groups'] satisfies (keyof ParamOptions)[],
  '@Field': FIELD,
  'register()': PLAIN,
};

/** Where no compiler checks types, a misspelt `approval` would let the tool run without one. */
export function checkOptions(owner: keyof typeof OPTIONS, options: object, where: string): void {
  const known: string[] = OPTIONS[owner];
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw mistake({ where }, `${owner} has no option ${quote(unknown)}. It has ${known.join(', ')}.`);
}
