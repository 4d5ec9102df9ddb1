import type { Hook, Question, ResultOptions, ToolBehaviour } from '../../decorators/options';
import { ToolDefinitionError } from '../core/errors';
import type { ToolContext } from '../core/tool-context';
import { isRecord } from '../json/json-schema';
import { SchemaShape } from '../json/schema-shape';
import { quote } from '../runtime/messages';
import { plainObjectType, type ValueType } from '../schema/model';
import { argumentReader } from '../schema/read-arguments';
import { toJsonSchema } from '../schema/to-json-schema';
import { EXPIRY_RULE, isExpiry, isTimeout, TIMEOUT_RULE } from './check-tool';
import { mistake } from './mistakes';
import { isListOfNames } from './shape-parameters';
import type { AskedQuestion, Tool } from './tool';
import { schemaType } from './types/named-type';

type Behaviour = Pick<Tool, keyof ToolBehaviour | 'toModel' | 'maxResultChars'>;
/** The options that say how a tool's calls and results are treated. */
type Options<Args> = ToolBehaviour<Args> & Pick<ResultOptions, 'toModel' | 'maxResultChars'>;

/** A tool's options as the dispatcher uses them. `parameters` is what its hooks may read. */
export function behaviourOf(
  options: Options<never>,
  parameters: ValueType,
  where: string,
): Behaviour {
  checkBehaviour(options, where);
  const { timeoutMs, approval, preview, ask, external, lock, toModel, maxResultChars } =
    options as Options<unknown>;
  const { expiresInMs, secret, once, reconcile, transactional } = options as Options<unknown>;
  let known: { names: string[] | undefined } | undefined;
  /** Calls a hook, and rejects if it reads an argument that the tool lacks. */
  const run = <T>(
    name: string,
    hook: Hook<unknown, T>,
    args: unknown,
    context: ToolContext,
    service?: unknown,
  ) =>
    guardArguments(
      args,
      (known ??= { names: namesOf(parameters) }).names,
      `${where}: its "${name}"`,
      (seen) => hook.call(service, seen, context),
    );
  return {
    timeoutMs,
    external,
    toModel,
    maxResultChars,
    expiresInMs,
    transactional,
    secret: secret?.length ? secretNames(secret, parameters, where) : undefined,
    once:
      once &&
      (async (args, context) => {
        const key: unknown = await run('once', once, args, context);
        if (typeof key === 'string' && key !== '') return key;
        throw mistake({ where }, 'once must give a key, as text.');
      }),
    reconcile:
      reconcile &&
      (async (service, args, context) => {
        const found: unknown = await run('reconcile', reconcile, args, context, service);
        if (found === 'not_run' || found === 'unknown') return found;
        if (isRecord(found) && 'result' in found) return { result: found.result };
        throw mistake({ where }, "reconcile must give { result }, 'not_run' or 'unknown'.");
      }),
    approval:
      typeof approval === 'function'
        ? (args, context) => run('approval', approval, args, context)
        : approval,
    preview:
      preview && ((service, args, context) => run('preview', preview, args, context, service)),
    ask:
      ask &&
      (async (service, args, context) => {
        const question = await run('ask', ask, args, context, service);
        return question ? readQuestion(question, where) : undefined;
      }),
    lock:
      lock === undefined
        ? undefined
        : async (args, context) =>
            readKeys(
              typeof lock === 'function' ? await run('lock', lock, args, context) : lock,
              where,
            ),
  };
}

/** Throws a `ToolDefinitionError` for options that no tool can have. */
export function checkBehaviour(options: Options<never>, where: string): void {
  const { timeoutMs, approval, preview, external, lock, maxResultChars, expiresInMs } = options;
  const fail = (problem: string) => mistake({ where }, problem);
  if (timeoutMs !== undefined && !isTimeout(timeoutMs)) throw fail(TIMEOUT_RULE);
  if (expiresInMs !== undefined && !isExpiry(expiresInMs)) throw fail(EXPIRY_RULE);
  if (maxResultChars !== undefined && !isLength(maxResultChars)) {
    throw fail('maxResultChars must be a whole number above 0, or Infinity.');
  }
  if (!['boolean', 'function', 'undefined'].includes(typeof approval)) {
    throw fail('approval must be true, false or a function.');
  }
  const stray = HOOKS.find((name) => !['function', 'undefined'].includes(typeof options[name]));
  if (stray) throw fail(`${stray} must be a function.`);
  if (lock !== undefined && typeof lock !== 'function') readKeys(lock, where);
  if (options.secret !== undefined && !isListOfNames(options.secret)) {
    throw fail("secret must be a list of parameters' names.");
  }
  if (preview && approval === undefined) {
    throw fail(
      'a preview is shown only when approval is asked for. Add approval: true, or approval: false ' +
        'if only the { ask } of "authorize" is to hold the call.',
    );
  }

  if (external === undefined || external === false) return;
  if (external !== true) throw fail('external must be true or false.');
  const idle = NEED_A_RUN_HERE.find((name) => options[name]);
  if (idle) throw fail(`a client runs the call, so ${idle} cannot hold. Remove one.`);
  if (lock !== undefined) {
    throw fail('a lock cannot be held while a client runs the call. Remove lock or external.');
  }
}

const HOOKS = ['preview', 'ask', 'toModel', 'once', 'reconcile'] as const;
const NEED_A_RUN_HERE = ['secret', 'once', 'reconcile', 'transactional'] as const;

const isLength = (n: number) => n === Infinity || (Number.isInteger(n) && n >= 1);

/** The names of a tool's arguments, or nothing if its schema leaves them open. */
function namesOf(parameters: ValueType): string[] | undefined {
  if (parameters.kind === 'object') return parameters.fields.map(({ key }) => key);
  if (parameters.kind !== 'external') return undefined;
  const { branches } = SchemaShape.of(parameters.schema);
  const isOpen = branches.some(
    ({ properties, patternProperties, additionalProperties }) =>
      patternProperties !== undefined ||
      (additionalProperties ?? properties === undefined) !== false,
  );
  return isOpen ? undefined : branches.flatMap(({ properties }) => Object.keys(properties ?? {}));
}

/** Each secret under its sent name and its property's. Throws for a stray name, which would mask nothing. */
function secretNames(secret: readonly string[], parameters: ValueType, where: string): string[] {
  const fields = parameters.kind === 'object' ? parameters.fields : [];
  const known = namesOf(parameters)?.concat(fields.map(({ name }) => name));
  const stray = secret.find((name) => known && !known.includes(name));
  if (stray !== undefined) {
    throw mistake(
      { where },
      `secret names ${quote(stray)}, which is no parameter. For a value inside one, name the whole parameter.`,
    );
  }
  const renamed = fields.filter(({ name, key }) => secret.includes(name) || secret.includes(key));
  return [...new Set([...secret, ...renamed.flatMap(({ name, key }) => [name, key])])];
}

function readKeys(given: unknown, where: string): string[] {
  const keys: unknown[] = [given].flat();
  if (keys.every((key): key is string => typeof key === 'string' && key !== '')) return keys;
  throw mistake(
    { where },
    'lock must give a key or a list of keys, as text. For no lock, give [].',
  );
}

function readQuestion(question: Question, where: string): AskedQuestion {
  const { message, schema } = question;
  if (typeof message !== 'string' || !(isRecord(schema) || typeof schema === 'function')) {
    throw mistake({ where }, 'ask must give { message, schema }, or undefined for no question.');
  }
  return { message, ...answerReader(schema, where) };
}

/** The JSON Schema of an answer, and the means to check one. */
export function answerReader(schema: object, where: string): Omit<AskedQuestion, 'message'> {
  const type = schemaType(schema, where);
  // An answer need not be an object, so it is read as the one argument of a call.
  const fields = [{ name: 'answer', key: 'answer', type, required: true }];
  const read = argumentReader(plainObjectType('Answer', fields));
  return {
    schema: toJsonSchema(type),
    read: async (answer, limits) =>
      ((await read({ answer }, limits)) as { answer: unknown }).answer,
  };
}

/** The language itself reads these from any object that it awaits or writes as JSON. */
const PROTOCOLS = ['then', 'toJSON'];

/**
 * Runs a tool's hook on its arguments, and rejects if the hook read one that the tool does not
 * declare. `({ amount }) => amount > 50` on a tool that takes `cents` would approve nothing, and
 * let every call through. `declared` is undefined for a tool that takes any names.
 */
async function guardArguments<T>(
  args: unknown,
  declared: readonly string[] | undefined,
  hook: string,
  use: (args: unknown) => T,
): Promise<Awaited<T>> {
  if (!declared || typeof args !== 'object' || args === null) return await use(args);
  let stray: string | undefined;
  const watched = new Proxy(args, {
    get(target, key) {
      const value: unknown = Reflect.get(target, key);
      // A DTO's field without a decorator exists on the instance, but no call can fill it.
      const isThere = Object.hasOwn(target, key) ? value !== undefined : key in target;
      const isKnown =
        typeof key === 'symbol' || isThere || [...declared, ...PROTOCOLS].includes(key);
      if (!isKnown) stray ??= key;
      // A method that uses a #private field works only on the object itself.
      const isMethod =
        typeof value === 'function' && key !== 'constructor' && !Object.hasOwn(target, key);
      return isMethod ? (value.bind(target) as unknown) : value;
    },
  });
  // Noted rather than thrown at once, since the hook could catch the exception and go on.
  const given = await use(watched);
  if (stray === undefined) return (given === watched ? args : given) as Awaited<T>;
  throw new ToolDefinitionError(
    `${hook} reads the argument ${quote(stray)}, which the tool does not declare. ` +
      (declared.length > 0 ? `It has ${declared.join(', ')}.` : 'It has none.'),
  );
}
