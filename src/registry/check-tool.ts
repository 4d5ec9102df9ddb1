import type { FieldOptions, ParamOptions, ToolOptions } from '../../decorators/options';
import { ToolDefinitionError } from '../core/errors';
import type { ToolHints, ToolInfo } from '../core/tool-info';
import { quote, warnOnce } from '../runtime/messages';
import { mistake } from './mistakes';
import { validName } from './prefix';

const VALID_NAME = /^[A-Za-z_][A-Za-z0-9_-]{0,63}$/;
const SHORTEST_DESCRIPTION = 10;
/** The longest delay that a timer takes. Node runs one with a longer delay at once. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

export const hasWeakDescription = ({ description }: ToolInfo) =>
  (description ?? '').trim().length < SHORTEST_DESCRIPTION;

/** Whether this is a valid `timeoutMs`. */
export const isTimeout = (ms: number) => ms === Infinity || (ms > 0 && ms <= LONGEST_TIMEOUT);

/** About a century: any time that far ahead is still a date to JavaScript and to the stores. */
const LONGEST_EXPIRY = 3e12;

export const isExpiry = (ms: number) => Number.isInteger(ms) && ms > 0 && ms <= LONGEST_EXPIRY;

export const EXPIRY_RULE = `expiresInMs must be whole milliseconds, from 1 to ${LONGEST_EXPIRY}.`;

export const TIMEOUT_RULE = `timeoutMs must be from 1 to ${LONGEST_TIMEOUT}, or Infinity.`;

/** Throws for what no provider would take, and warns once about a weak description. */
export function checkTool(info: ToolInfo, origin: string): void {
  const fail = (problem: string) => mistake({ where: origin }, problem);
  if (!VALID_NAME.test(info.name)) {
    throw fail(
      `providers refuse the name ${quote(info.name, 80)}. Use up to 64 letters, digits, "_" ` +
        `and "-", starting with a letter or "_", such as "${validName(info.name)}".`,
    );
  }
  if (info.parameters.type !== 'object') {
    throw fail(
      'the parameters must be a schema with "type": "object". Name the parameter, or add that.',
    );
  }
  if (!['string', 'undefined'].includes(typeof info.title)) throw fail('title must be text.');
  checkOptions('hints', info.hints ?? {}, origin);
  if (hasWeakDescription(info)) {
    warnOnce(
      'TOOLBIND_SHORT_DESCRIPTION',
      `${origin}: the description of "${info.name}" is missing or very short. Models choose tools by ` +
        'it: say what the tool does and when to use it.',
    );
  }
}

const FIELD: (keyof FieldOptions)[] = ['type', 'optional', 'nullable', 'default', 'enum', 'schema'];
/** The options that every way of making a tool takes. */
const PLAIN: (keyof ToolOptions)[] = [
  'timeoutMs',
  'approval',
  'preview',
  'ask',
  'external',
  'lock',
  'expiresInMs',
  'secret',
  'once',
  'reconcile',
  'transactional',
  'output',
  'toModel',
  'maxResultChars',
];
const LABELS: (keyof ToolOptions)[] = ['name', 'description', 'tags', 'title', 'hints'];

const OPTIONS = {
  '@Tool': [...LABELS, ...PLAIN, 'input', 'omit', 'describe', 'query', 'body'],
  'defineTool()': [...LABELS, ...PLAIN, 'input', 'omit', 'describe', 'parallel', 'run'],
  hints: ['destructive', 'idempotent', 'openWorld'] satisfies (keyof ToolHints)[],
  '@Param': [...FIELD, 'validate', 'groups'] satisfies (keyof ParamOptions)[],
  '@Field': FIELD,
  'register()': PLAIN,
};

/** Options that a string would pass for: `'false'` reads as true, and an `enum` as its letters. */
const NEVER_TEXT: Record<string, string | undefined> = {
  optional: 'true or false',
  nullable: 'true or false',
  parallel: 'true or false',
  transactional: 'true or false',
  destructive: 'true or false',
  idempotent: 'true or false',
  openWorld: 'true or false',
  enum: 'a list or an enum',
};

/** Throws for an unknown option. Under tsx, a misspelt `approval` would run the tool without one. */
export function checkOptions(owner: keyof typeof OPTIONS, options: object, where: string): void {
  const known: string[] = OPTIONS[owner];
  for (const [key, value] of Object.entries(options)) {
    if (!known.includes(key)) {
      throw mistake({ where }, `${owner} has no option ${quote(key)}. It has ${known.join(', ')}.`);
    }
    if (typeof value === 'string' && NEVER_TEXT[key]) {
      throw mistake({ where }, `"${key}" must be ${NEVER_TEXT[key]}, not a string.`);
    }
  }
}

/** The options that a tool must not lose unnoticed when another takes its place. */
const PROTECTIONS = [
  ...['approval', 'ask', 'external', 'lock', 'omit', 'once', 'output'],
  ...['reconcile', 'secret', 'transactional'],
];

interface Declared {
  origin: string;
  options: object;
}

/** Throws unless `later` says something of each protection that `earlier` has, if only "none". */
export function assertProtectionsKept(earlier: Declared, later: Declared): void {
  const lost = PROTECTIONS.filter(
    (option) => Reflect.get(earlier.options, option) && !(option in later.options),
  );
  if (lost.length === 0) return;
  const none = lost.map((option) => `${option}: ${option === 'output' ? '{}' : 'undefined'}`);
  throw new ToolDefinitionError(
    `${later.origin} replaces ${earlier.origin}, and would lose its ${lost.join(' and ')}. ` +
      `State that again or, if it is meant to go, write { ${none.join(', ')} }.`,
  );
}
