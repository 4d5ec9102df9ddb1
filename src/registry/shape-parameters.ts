// What shapes a tool's parameters without a new DTO: `omit`, `describe` and a doc block's list.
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
  const described = withWords(type, (name, own) =>
    Object.hasOwn(describe, name) ? describe[name] : own,
  );
  return without(described, omit);
}

/** The parameters, with a doc block's words for those that have no description yet. */
export function documentParameters(
  type: ValueType,
  listed: ReadonlyMap<string, string>,
  where: string,
): ValueType {
  if (listed.size === 0) return type;
  // Hidden fields count, since a comment may describe a property that the model cannot set.
  const names = type.kind === 'object' ? type.fields.map(({ name }) => name) : namesIn(type).names;
  const stray = [...listed.keys()].find((name) => !names.includes(name));
  if (stray === undefined) return withWords(type, (name, own) => own ?? listed.get(name));
  const nearest = nearestName(stray, names);
  throw mistake(
    { where },
    `the description lists "${stray}", which is not a parameter. ` +
      (nearest ? `Did you mean "${nearest}"?` : 'Remove it, or declare it with @Param.'),
  );
}

/** `type`, with each parameter described by what `choose` gives for its name and its own words. */
function withWords(
  type: ValueType,
  choose: (name: string, own: string | undefined) => string | undefined,
): ValueType {
  if (type.kind === 'object') {
    const describe = (field: Field) => ({
      ...field,
      description: choose(field.name, field.description),
    });
    return { ...type, fields: type.fields.map(describe) };
  }
  return mapProperties(type, (name, schema) => {
    const own = isRecord(schema) ? schema : {};
    const description = choose(name, own.description as string | undefined);
    return description === undefined || schema === false ? schema : { ...own, description };
  });
}

function without(type: ValueType, omit: readonly string[]): ValueType {
  if (type.kind !== 'object') {
    return mapProperties(type, (name, schema) => (omit.includes(name) ? undefined : schema));
  }
  // An omitted field is hidden and not removed, so that it still gets its default.
  const hide = (field: Field): Field =>
    omit.includes(field.name) ? { ...field, role: 'hidden', checks: undefined } : field;
  return { ...type, fields: type.fields.map(hide) };
}

/** Changes each property of a schema's type, and leaves out those that become undefined. */
function mapProperties(
  type: ValueType,
  change: (name: string, schema: unknown) => unknown,
): ValueType {
  if (type.kind !== 'external') return type;
  const properties = Object.entries(propertiesOf(type.schema))
    .map(([name, schema]) => [name, change(name, schema)] as const)
    .filter(([, schema]) => schema !== undefined);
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
