import { describeValue } from '../../runtime/messages';
import { listValues } from '../describe';
import { type Literal, tagValueOf, type ValueType } from '../model';
import { toRecord } from './convert';
import { enumReader, type Expectation, mismatch } from './read-scalar';
import { type Reader, type Reading, Trials } from './reading';

export function unionReader(
  options: readonly ValueType[],
  readers: readonly Reader[],
  expected: Expectation,
): Reader {
  const tag = findTag(options);
  return tag ? taggedReader(tag, readers, expected) : trialReader(readers, expected);
}

interface Tag {
  name: string;
  /** Each option's value of the tag. */
  values: Literal[];
}

/** A required field that every option fixes to a value of its own, such as `kind`. */
function findTag(options: readonly ValueType[]): Tag | undefined {
  const constants = options.map((option) =>
    (option.kind === 'object' ? option.fields : []).flatMap((field) => {
      const value = tagValueOf(field);
      return field.required && value !== undefined ? [{ name: field.name, value }] : [];
    }),
  );
  for (const { name } of constants[0] ?? []) {
    const values = constants.flat().flatMap((field) => (field.name === name ? [field.value] : []));
    if (new Set(values).size === options.length) return { name, values };
  }
  return undefined;
}

function taggedReader({ name, values }: Tag, readers: readonly Reader[], expected: Expectation) {
  const readTag = enumReader(values, () => `one of ${listValues(values)}`);
  return (value: unknown, reading: Reading) => {
    const record = toRecord(value, reading);
    if (!record) return mismatch(expected, value, reading);
    reading.path.push(name);
    const tag = readTag(record[name], reading) as Literal;
    reading.path.pop();
    return readers[values.indexOf(tag)]?.(record, reading);
  };
}

interface TrialOutcome {
  result: unknown;
  /** Left out if it has nothing to adopt. That saves memory, since `Trials` keeps many outcomes. */
  trial?: Reading;
}

/** Takes the first option that fits as it is, or else the only one that fits once converted. */
function trialReader(readers: readonly Reader[], expected: Expectation): Reader {
  const choose = (value: unknown, reading: Reading, trials: Trials): TrialOutcome => {
    const outcomes: Required<TrialOutcome>[] = [];
    for (const read of readers) {
      const trial = reading.trial(trials);
      const result = read(value, trial);
      if (trial.failures === 0 && trial.conversions === 0) {
        return trial.pending.length > 0 ? { result, trial } : { result };
      }
      outcomes.push({ result, trial });
    }
    const passed = outcomes.filter(({ trial }) => trial.failures === 0);
    const fewest = Math.min(...passed.map(({ trial }) => trial.liberties));
    const fitting = passed.filter(({ trial }) => trial.liberties === fewest);
    if (fitting.length === 1) return fitting[0]!;
    const trial = reading.trial(trials);
    trial.thrown = outcomes.find((outcome) => outcome.trial.thrown)?.trial.thrown;
    trial.report(() => {
      const start = `expected ${expected()}, got ${describeValue(value)}`;
      if (fitting.length > 1) return `${start}, which has several readings. Use exact JSON types`;
      if (typeof value !== 'object' || value === null) return start;
      const reasons = new Set(outcomes.map((outcome) => outcome.trial.firstProblem()));
      return `${start} that fits no option. ${[...reasons].join(' Or: ')}`;
    });
    return { result: undefined, trial };
  };

  return (value, reading) => {
    const { trials, path } = reading;
    const { result, trial } = trials
      ? trials.outcome(readers, value, path, () => choose(value, reading, trials))
      : choose(value, reading, new Trials());
    if (trial) reading.adopt(trial);
    return result;
  };
}
