import type { FieldOptions, ParamOptions, ToolOptions } from '../../decorators/options';
import { quote } from '../core/excerpt';
import type { ToolHints } from '../core/tool-info';
import { mistake } from './types/declaration';

const FIELD: (keyof FieldOptions)[] = ['type', 'optional', 'nullable', 'default', 'enum', 'schema'];
const PLAIN: (keyof ToolOptions)[] = [
  'timeoutMs',
  'approval',
  'preview',
  'ask',
  'external',
  'lock',
  'output',
  'toModel',
];
const LABELS: (keyof ToolOptions)[] = ['name', 'description', 'tags', 'title', 'hints'];

const OPTIONS = {
  '@Tool': [...LABELS, ...PLAIN, 'input'],
  'defineTool()': [...LABELS, ...PLAIN, 'input', 'parallel', 'run'],
  hints: ['destructive', 'idempotent', 'openWorld'] satisfies (keyof ToolHints)[],
  '@Param': [...FIELD, 'validate', 'groups'] satisfies (keyof ParamOptions)[],
  '@Field': FIELD,
  'register()': PLAIN,
};

/** Text in their place would be read wrongly: `'false'` as true, and an `enum` letter by letter. */
const NEVER_TEXT = {
  optional: 'true or false',
  nullable: 'true or false',
  parallel: 'true or false',
  destructive: 'true or false',
  idempotent: 'true or false',
  openWorld: 'true or false',
  enum: 'a list or an enum',
};

/** Where no compiler checks types, a misspelt `approval` would let the tool run without one. */
export function checkOptions(owner: keyof typeof OPTIONS, options: object, where: string): void {
  const known: string[] = OPTIONS[owner];
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw mistake(
      { where },
      `${owner} has no option ${quote(unknown)}. It has ${known.join(', ')}.`,
    );
  }
  for (const [key, wanted] of Object.entries(NEVER_TEXT)) {
    if (typeof (options as Record<string, unknown>)[key] !== 'string') continue;
    throw mistake({ where }, `"${key}" must be ${wanted}, not a string.`);
  }
}
