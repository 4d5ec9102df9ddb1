import type { StandardSchemaV1 } from '@standard-schema/spec';
import { type JsonSchema, withoutKeyword } from '../../core/json-schema';
import { isThenable } from '../../core/maybe-promise';
import { SchemaShape } from '../../core/schema-shape';
import { describeValue } from '../describe-value';
import type { ExternalType } from '../model';
import type { Path, Reading } from '../read/reading';
import { findNearMisses, readDates } from './guesses';
import { jsonSchemaType } from './json-schema-type';
import { isHugeValue } from './large-value';
import {
  COERCED_DATE,
  converterOf,
  describeZod,
  isZod,
  pathOfIssue,
  validateWith,
} from './libraries';

type Result = StandardSchemaV1.Result<unknown>;

/** A value described by zod, Valibot, ArkType or the like. Throws if it has no JSON Schema. */
export function standardSchemaType(source: StandardSchemaV1): ExternalType {
  const { $schema, ...marked } = describe(source);
  const shape = SchemaShape.of(marked);
  const hasDates = JSON.stringify(marked).includes(COERCED_DATE);
  const schema = hasDates ? withoutKeyword(marked, COERCED_DATE) : marked;
  let stated: ExternalType | undefined;
  return {
    kind: 'external',
    schema,
    validate(converted, reading) {
      const before = reading.failures;
      // What the model was told is checked first, by a validator that stops at the first error.
      if (isHugeValue(converted))
        void (stated ??= jsonSchemaType(schema)).validate(converted, reading);
      if (reading.failures > before) return undefined;
      const value = hasDates ? readDates(converted, shape, reading) : converted;
      if (reading.failures > before) return undefined;
      const nearMisses = findNearMisses(value, shape);

      function finish(result: Result, then: Reading): unknown {
        const output = outputOf(result, value, then);
        for (const { key, meant, path } of nearMisses) {
          const wasDropped = valueAt([...path, key], output) === undefined;
          if (wasDropped) then.unknownKey(key, [meant], path);
        }
        return output;
      }

      const result = validateWith(source, value);
      if (!isThenable(result)) return finish(result, reading);
      let output: unknown;
      const done = reading.later(result, (settled, then) => (output = finish(settled, then)));
      return done.then(
        () => output,
        // The reading holds the same rejection.
        () => undefined,
      );
    },
  };
}

function describe(source: StandardSchemaV1): JsonSchema {
  const converter = converterOf(source);
  return isZod(source) ? describeZod(converter) : converter.input({ target: 'draft-2020-12' });
}

function outputOf(result: Result, input: unknown, reading: Reading) {
  if (!result.issues) return result.value;
  if (result.issues.length === 0) reading.report(() => 'is not valid');
  for (const issue of result.issues) {
    const steps = pathOfIssue(issue);
    const got = valueAt(steps, input);
    reading.report(() => `${issue.message.replace(/\.$/, '')} (got ${describeValue(got)})`, steps);
  }
  return undefined;
}

const valueAt = (path: Path, root: unknown) =>
  path.reduce((at, key) => (at as Record<string, unknown> | undefined)?.[key], root);
