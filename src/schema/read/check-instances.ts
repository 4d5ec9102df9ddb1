import type { ValidationError } from 'class-validator';
import { describeValue } from '../describe-value';
import { inRounds } from './in-rounds';
import type { Path, Reading } from './reading';

/** Hands an instance that the user's code made, or a list of them, to class-validator itself. */
export function checkInstances(value: unknown, groups: readonly string[], reading: Reading): void {
  const { validate } = require('class-validator') as typeof import('class-validator');
  const options = { groups: [...groups], forbidUnknownValues: false };
  const items = Array.isArray(value) ? (value as unknown[]) : [value];
  const checkItem = (index: number, here: Reading) => {
    const item = items[index];
    if (typeof item !== 'object' || item === null) return;
    void here.later(validate(item, options), (errors, then) =>
      report(errors, Array.isArray(value) ? [index] : [], then),
    );
  };
  inRounds(items.length, checkItem, reading);
}

function report(errors: readonly ValidationError[], below: Path, reading: Reading): void {
  for (const error of errors) {
    const path = [...below, error.property];
    for (const message of Object.values(error.constraints ?? {})) {
      reading.report(() => `${message} (got ${describeValue(error.value)})`, path);
    }
    report(error.children ?? [], path, reading);
  }
}
