// Many `@Transform` callbacks were written for query strings, where everything is text:
// `value === 'true'` makes false of `true`, and `value.split(',')` throws at a list. So each is
// tried once, with samples, when its tool is declared. A call then runs it once, in the form it takes.
import { ToolDefinitionError } from '../../core/errors';
import { promiseIn, type Transform } from '../../metadata/class-transformer';
import type { MaybePromise } from '../../runtime/promises';
import { eachOf, type TransformInput, type ValueType, withoutNull } from '../model';

/** The ways to spell true and false. The last is a flag that is there or not. */
const SPELLINGS: unknown[][] = [
  [true, false],
  ...[
    ['true', 'false'],
    ['1', '0'],
    ['on', 'off'],
    ['yes', 'no'],
    ['y', 'n'],
    ['t', 'f'],
  ].flatMap((words): unknown[][] => [
    words,
    words.map((word) => word.toUpperCase()),
    words.map((word) => word[0]!.toUpperCase() + word.slice(1)),
  ]),
  [1, 0],
  ['', undefined],
];

const SEPARATORS = [',', ';', '|', ' '];

const AS_IT_IS: TransformInput = { form: 'value' };

/** What a callback gave for a sample. `FAILED`: it threw. */
type Answer = unknown;
const FAILED = Symbol('failed');

interface Declared {
  where: string;
  name: string;
  /** The programmer has said what the callback takes. */
  isStated: boolean;
}

/** The form in which `transform` takes a value of this type. Throws if it can tell no boolean apart. */
export function transformInputOf(
  transform: Transform,
  valueType: ValueType,
  declared: Declared,
): MaybePromise<TransformInput> {
  const type = withoutNull(valueType);
  let readsOthers = false;
  function answerTo(value: unknown): Answer {
    const holder = new Proxy<Record<string | symbol, unknown>>(
      { [declared.name]: value },
      { get: (own, key) => ((readsOthers ||= key !== declared.name), own[key]) },
    );
    try {
      const answer = transform(value, holder);
      return promiseIn(answer)?.catch(() => FAILED) ?? answer;
    } catch {
      return FAILED;
    }
  }

  if (type.kind === 'boolean') {
    const choose = (answers: Answer[]): TransformInput => {
      const spelling = spellingBy(answers);
      if (spelling || declared.isStated || readsOthers) return { form: 'value', spelling };
      throw new ToolDefinitionError(
        `${declared.where}: its @Transform gives the same for true and for false, also as "true", ` +
          '"1", "on" or "yes". Make it take a boolean, or state the text that it takes, as with ' +
          "@Field('…', { type: String, enum: [...] }).",
      );
    };
    const answers = SPELLINGS.flat().map(answerTo);
    if (!answers.some((answer) => answer instanceof Promise)) return choose(answers);
    const later = Promise.all(answers).then(choose);
    // Marks the rejection as handled. Each call awaits `later`, and so meets the mistake.
    later.catch(() => {});
    return later;
  }

  // An async callback is not tried: class-transformer cannot await, so it never met a query string.
  if (transform.isAsync) return AS_IT_IS;
  if (eachOf(type) && type.kind !== 'map') return listInput(withoutNull(eachOf(type)!), answerTo);
  // A value of no one type may be a boolean too.
  const mayBeBoolean = (type.kind === 'any' || type.kind === 'union') && answerTo(true) !== true;
  const answers = mayBeBoolean ? SPELLINGS.flat().map(answerTo) : [];
  const spelling = answers.includes(true) ? spellingBy(answers) : undefined;

  const sample = sampleOf(type, 0);
  const isUsable = (answer: Answer) => answer !== FAILED && answer != null && !Number.isNaN(answer);
  if (typeof sample === 'string' || isUsable(answerTo(sample))) return { form: 'value', spelling };
  const ofText = answerTo(JSON.stringify(sample));
  const takesText = isUsable(ofText) && (typeof sample === 'number' || typeof ofText === 'object');
  return { form: takesText ? 'text' : 'value', spelling };
}

/**
 * The first spelling that the callback reads rightly or, as `!value` does, at least tells apart.
 * `answers` has its answer to each word of each spelling.
 */
function spellingBy(answers: Answer[]): unknown[] | undefined {
  const told = SPELLINGS.map((words, at) => ({
    words,
    gave: answers.slice(2 * at, 2 * at + 2),
  })).filter(({ gave }) => gave[0] !== gave[1] && !gave.includes(FAILED));
  return (told.find(({ gave }) => gave[0] === true) ?? told[0])?.words;
}

/** The first form of which the callback makes two items or, if it filters them, any list. */
function listInput(itemType: ValueType, answerTo: (value: unknown) => Answer): TransformInput {
  // Items of no stated type are most often texts.
  const type: ValueType = itemType.kind === 'any' ? { kind: 'string' } : itemType;
  const isBoolean = type.kind === 'boolean';
  const isScalar = typeof sampleOf(type, 0) !== 'object';
  const forms: TransformInput[] = [
    AS_IT_IS,
    ...(isScalar ? SEPARATORS : []).map((separator) => ({ form: 'joined' as const, separator })),
    { form: 'text' },
  ];
  let fallback: TransformInput | undefined;
  for (const input of forms) {
    for (const spelling of isBoolean ? SPELLINGS : [undefined]) {
      const items = spelling ? [...spelling] : [sampleOf(type, 0), sampleOf(type, 1)];
      const text = input.form === 'text' ? JSON.stringify(items) : items.join(input.separator);
      const answer = answerTo(input === AS_IT_IS ? items : text);
      if (!Array.isArray(answer) && !(answer instanceof Set)) {
        // It has taken the list, and made something else of it, such as one text.
        if (input === AS_IT_IS && answer !== FAILED && answer != null) return input;
        continue;
      }
      const made = [...(answer as Iterable<unknown>)];
      if (made.length === 2 && !(isBoolean && made[0] === made[1])) return { ...input, spelling };
      fallback ??= { ...input, isUnconfirmed: true };
    }
  }
  return fallback ?? AS_IT_IS;
}

/** The first or second of two different JSON values of a type. */
function sampleOf(valueType: ValueType, index: 0 | 1, depth = 0): unknown {
  const type = withoutNull(valueType);
  switch (type.kind) {
    case 'string':
    case 'fromString':
    case 'bigint':
      return `${index + 1}`;
    case 'number':
    case 'integer':
      return index + 1;
    case 'boolean':
      return index === 0;
    case 'date':
      return `2030-01-0${index + 1}`;
    case 'enum':
      return type.values[index] ?? type.values[0];
    case 'union':
      return sampleOf(type.options[0]!, index, depth);
    case 'array':
    case 'set':
    case 'tuple':
      return [];
    case 'object': {
      const fields = depth < 3 ? type.fields.filter(({ required }) => required) : [];
      return Object.fromEntries(
        fields.map((one) => [one.name, sampleOf(one.type, index, depth + 1)]),
      );
    }
    default:
      return { a: index + 1 };
  }
}
