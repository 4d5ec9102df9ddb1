// A tool's `omit` and `describe`, which shape its parameters without a new DTO.
import type { ToolRecord } from '../../decorators/records';
import { Refusal } from '../core/errors';
import { decodeArguments } from '../json/arguments';
import { isRecord, listOf, propertiesOf } from '../json/json-schema';
import { nearestName } from '../runtime/nearest-name';
import type { Field, ValueType } from '../schema/model';
import type { ArgumentReader } from '../schema/read-arguments';
import { mistake } from './mistakes';

/** The parameters without those that are omitted, and with the descriptions that are given. */
export function shapeParameters(
  type: ValueType,
  { omit = [], describe = {} }: ToolRecord,
  where: string,
): ValueType {
  if (!isRecord(describe) || Object.values(describe).some((words) => typeof words !== 'string')) {
    throw mistake({ where }, '"describe" must give a text for each name.');
  }
  if (Array.isArray(omit) && omit.length + Object.keys(describe).length === 0) return type;
  const { names, required } = namesIn(type);
  assertParameters('omit', omit, names, where);
  assertParameters('describe', Object.keys(describe), names, where);
  const needed = omit.find((name) => required.includes(name));
  if (needed !== undefined) {
    throw mistake(
      { where },
      `"${needed}" is required, so it cannot be omitted. Give it a default.`,
    );
  }
  const wordsFor = (name: string) =>
    Object.hasOwn(describe, name) && { description: describe[name] };

  if (type.kind === 'object') {
    // A hidden field still gets its default.
    const shape = (field: Field): Field =>
      omit.includes(field.name)
        ? { ...field, role: 'hidden', checks: undefined }
        : { ...field, ...wordsFor(field.name) };
    return { ...type, fields: type.fields.map(shape) };
  }
  if (type.kind !== 'external') return type;
  const properties = Object.entries(propertiesOf(type.schema))
    .filter(([name]) => !omit.includes(name))
    .map(
      ([name, schema]) => [name, { ...(isRecord(schema) && schema), ...wordsFor(name) }] as const,
    );
  return { ...type, schema: { ...type.schema, properties: Object.fromEntries(properties) } };
}

/** `read`, which first refuses the omitted names. A schema's own validator would still take them. */
export function refusingOmitted(read: ArgumentReader, { omit = [] }: ToolRecord): ArgumentReader {
  if (omit.length === 0) return read;
  return (raw, limits, context) => {
    const given = decodeArguments(raw, limits);
    const sent = omit.find((name) => Object.hasOwn(given, name) && given[name] !== undefined);
    if (sent === undefined) return read(raw, limits, context);
    throw new Refusal('invalid_arguments', `unknown key "${sent}". Leave it out.`);
  };
}

/** Throws unless an option lists only parameters. `known` is undefined if any name may be one. */
export function assertParameters(
  option: string,
  listed: readonly string[],
  known: readonly string[] | undefined,
  where: string,
): void {
  if (!isListOfNames(listed)) {
    throw mistake({ where }, `"${option}" must be a list of parameters' names.`);
  }
  const stray = listed.find((name) => known && !known.includes(name));
  if (stray === undefined) return;
  const nearest = nearestName(stray, known!);
  throw mistake(
    { where },
    `"${option}" names "${stray}", which is not a parameter. ` +
      (nearest ? `Did you mean "${nearest}"?` : `It has ${known!.join(', ') || 'none'}.`),
  );
}

export const isListOfNames = (value: unknown): boolean =>
  Array.isArray(value) && value.every((name) => typeof name === 'string');

function namesIn(type: ValueType): { names: string[]; required: unknown[] } {
  if (type.kind === 'external') {
    return {
      names: Object.keys(propertiesOf(type.schema)),
      required: listOf(type.schema.required),
    };
  }
  const fields = type.kind === 'object' ? type.fields.filter(({ role }) => role !== 'hidden') : [];
  const namesOf = (some: Field[]) => some.map(({ name }) => name);
  return { names: namesOf(fields), required: namesOf(fields.filter((field) => field.required)) };
}
