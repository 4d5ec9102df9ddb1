import type { Class } from '../../../decorators/options';
import { type FieldRecord, membersOf, records } from '../../../decorators/records';
import { lineageOf } from '../../core/lineage';
import { hints } from '../../registry/hints';
import { type Metadata, metadataOf, validatorStorage } from '../../schema/validators/storage';

/**
 * `PartialType` and its kin copy a class's validators but not its `@Field`s, and keep no link to
 * it. A copied validator still shares its parts with the original, which leads back there.
 */
export function restoreMappedFields(): void {
  const originals = new Map<string, Metadata[]>();
  const copies: Metadata[] = [];
  for (const entry of [...validatorStorage().validationMetadatas.values()].flat()) {
    if (isCopy(entry)) copies.push(entry);
    else if (originals.has(entry.propertyName)) originals.get(entry.propertyName)!.push(entry);
    else originals.set(entry.propertyName, [entry]);
  }
  for (const copy of copies) {
    const [original, rival] = originals.get(copy.propertyName)?.filter(isOriginalOf(copy)) ?? [];
    if (original && !rival) restore(copy.propertyName, classOf(original), classOf(copy));
  }
}

/** An original is an instance of a class of class-validator's. A copy is a plain object. */
const isCopy = (entry: Metadata) => Object.getPrototypeOf(Object.getPrototypeOf(entry)) === null;

const classOf = ({ target }: Metadata) => target as Class;

const isOriginalOf = (copy: Metadata) => (entry: Metadata) =>
  (Object.keys(copy) as (keyof Metadata)[]).every(
    (part) => part === 'target' || copy[part] === entry[part],
  );

function restore(key: string, source: Class, mapped: Class): void {
  const field = lineageOf(source)
    .map(({ prototype }) => records.fields.get(prototype)?.get(key))
    .findLast(Boolean);
  const fields = membersOf(records.fields, mapped.prototype);
  if (!field || fields.has(key)) return;
  const isPartial = conditionsOn(mapped, key) > conditionsOn(source, key);
  fields.set(key, isPartial ? leftOut(field) : field);
  hints.revision++;
}

const conditionsOn = (type: Class, key: string) =>
  (metadataOf(lineageOf(type), []).get(key) ?? []).filter(
    (entry) => entry.type === 'conditionalValidation',
  ).length;

/** What a partial update leaves out must stay as it is, so it takes no default. */
const leftOut = (field: FieldRecord) => ({ ...field, optional: true, default: undefined });
