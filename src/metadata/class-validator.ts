import type { MetadataStorage } from 'class-validator';

export type Metadata = ReturnType<MetadataStorage['getTargetValidationMetadatas']>[number];

export type Constraint = ReturnType<MetadataStorage['getTargetValidatorConstraints']>[number];

type Storage = Pick<MetadataStorage, 'getTargetValidatorConstraints'> & {
  validationMetadatas: Map<unknown, Metadata[]>;
  constraintMetadatas: Map<unknown, Constraint[]>;
};

let storage: Storage | undefined;

/**
 * The storage, from its own file. Every build and copy of class-validator shares it, through a
 * global. The package's root would load all its validators, phone-number tables included.
 */
function validatorStorage(): Storage {
  type Module = { getMetadataStorage(): Storage };
  return (storage ??= (
    require('class-validator/cjs/metadata/MetadataStorage.js') as Module
  ).getMetadataStorage());
}

/**
 * By property, the decorators that `validate` would apply to the last class of `lineage`. This is
 * `getTargetValidationMetadatas` without its scan of every class in the process.
 */
export function metadataOf(
  lineage: readonly object[],
  groups: readonly string[],
): Map<string, Metadata[]> {
  const byProperty = new Map<string, Metadata[]>();
  const inGroups = (entry: Metadata) =>
    groups.length === 0 || entry.always || entry.groups?.some((group) => groups.includes(group));
  const entriesOf = (type: unknown) =>
    validatorStorage().validationMetadatas.get(type)?.filter(inGroups) ?? [];
  const own = entriesOf(lineage.at(-1));
  // A class's own decorator replaces the inherited ones of its type on that property.
  const isReplaced = ({ propertyName, type }: Metadata) =>
    own.some((entry) => entry.propertyName === propertyName && entry.type === type);

  for (const type of lineage) {
    const isOwn = type === lineage.at(-1);
    for (const entry of isOwn ? own : entriesOf(type)) {
      const entries = byProperty.get(entry.propertyName) ?? [];
      byProperty.set(entry.propertyName, entries);
      if (isOwn || !isReplaced(entry)) entries.push(entry);
    }
  }
  return byProperty;
}

/** Whether this class itself has a validator. */
export const hasValidators = (type: object) => validatorStorage().validationMetadatas.has(type);

/** Every validator of every class in the process. */
export const allMetadata = (): Metadata[] =>
  [...validatorStorage().validationMetadatas.values()].flat();

/** What validates for one decorator. */
export const constraintsOf = (entry: Metadata): Constraint[] =>
  validatorStorage().getTargetValidatorConstraints(entry.constraintCls);

/**
 * What was recorded for a throwaway class, which is then forgotten: every `validate` call in the
 * process scans the classes that are kept.
 */
export function takeMetadata(type: object): Metadata[] {
  const { validationMetadatas } = validatorStorage();
  const entries = validationMetadatas.get(type) ?? [];
  validationMetadatas.delete(type);
  return entries;
}

/** As `takeMetadata`, for the constraint of a built-in decorator, which each use records anew. */
export function takeConstraint(entry: Metadata): Constraint {
  const [constraint] = constraintsOf(entry);
  validatorStorage().constraintMetadatas.delete(entry.constraintCls);
  return constraint!;
}
