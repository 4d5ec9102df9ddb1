import { isDeepStrictEqual } from 'node:util';
import type { Class } from '../../../decorators/options';
import { records } from '../../../decorators/records';
import {
  exposureOf,
  type Target,
  TransformationType,
  transformOf,
} from '../../core/class-transformer';
import { messageOf } from '../../core/errors';
import { lineageOf } from '../../core/lineage';
import { transformerStorage } from '../../core/transformer-storage';
import type { Field } from '../../schema/model';
import { readValidators } from '../../schema/validators/read-validators';
import { metadataOf } from '../../schema/validators/storage';
import { checkOptions } from '../check-options';
import { type Hint, hints } from '../hints';
import { buildAll } from '../mistakes';
import { warnOfEmptyDto } from '../warnings';
import { buildField } from './build-field';
import { type Declaration, mistake, type Site, type Tag } from './declaration';
import { docsOf } from './documentation';
import type { UnvalidatedPolicy } from './unvalidated';

type Instance = Record<string, unknown>;

/** The fields of a DTO: the properties that a decorator or a hint declares, or the policy admits. */
export function dtoFields(
  dto: Class,
  create: () => object,
  { groups, unvalidated }: { groups: readonly string[]; unvalidated: UnvalidatedPolicy },
  site: Site,
  tag?: Tag,
): Field[] {
  const target = dto as unknown as Target;
  const lineage = lineageOf(dto);
  const validators = metadataOf(lineage, groups);
  const options = new Map(
    lineage.flatMap((type) => [...(records.fields.get(type.prototype) ?? [])]),
  );
  const hinted = hintsOf(lineage, groups);
  const documented = docsOf(dto);
  const exposure = exposureOf(target, TransformationType.PLAIN_TO_CLASS, groups);
  const [instance, twin] = samples(dto, create, site);

  const keys = new Set([
    ...hinted.keys(),
    ...validators.keys(),
    ...options.keys(),
    ...exposure.exposed,
  ]);
  // With groups, a property whose validators are all outside them is not meant to be sent.
  if (groups.length === 0) for (const key of transformedKeys(lineage)) keys.add(key);
  const inAnyGroup = metadataOf(lineage, []);
  const isMeantToBeSent = (key: string) =>
    !exposure.hides(key) && !documented.get(key)?.readOnly && isSettable(instance, key);
  const undeclared = [...new Set([...Object.keys(instance), ...documented.keys()])].filter(
    (key) =>
      !keys.has(key) && !inAnyGroup.has(key) && key !== tag?.property && isMeantToBeSent(key),
  );
  if (unvalidated.admits) for (const key of undeclared) keys.add(key);
  else unvalidated.onOmitted?.(dto, undeclared);
  if (keys.size === 0 && groups.length === 0 && !tag) assertEmpty(dto, instance, site);

  const fields = buildAll(inDeclarationOrder([...keys], instance), (key): Field[] => {
    const checks = readValidators(validators.get(key) ?? []);
    // A validator on the class itself is recorded without a property.
    const onClass = key === undefined;
    const name = onClass ? dto.name : exposure.nameOf(key);
    if (onClass || exposure.hides(key) || !isSettable(instance, key)) {
      if (checks.rules.length === 0) return [];
      const condition =
        checks.condition ?? ((_: object, value: unknown) => !checks.optional || value != null);
      const hidden = { role: 'hidden', required: false, checks: { ...checks, condition } } as const;
      return [{ name, key, type: { kind: 'any' }, ...hidden }];
    }
    const typeDecorator = transformerStorage.findTypeMetadata(target, key);
    const hint = hinted.get(key) ?? {};
    const docs = documented.get(key);
    const where = `${site.where}, ${dto.name}.${key}`;
    const { description, ...stated } = options.get(key) ?? {};
    checkOptions('@Field', stated, where);
    const declared: Declaration = {
      decorator: site.decorator,
      typeOfClass: site.typeOfClass,
      where,
      name,
      key,
      options:
        name === tag?.property
          ? { enum: [tag.value], ...options.get(key) }
          : (options.get(key) ?? {}),
      hint,
      docs,
      admitted: undeclared.includes(key),
      designType:
        Reflect.getMetadata('design:type', dto.prototype, key) ??
        typeDecorator?.reflectedType ??
        docs?.designType,
      validators: checks,
      typeDecorator,
      transform: transformOf(target, key, TransformationType.PLAIN_TO_CLASS, groups),
      exposed: exposure.exposed.includes(key),
      groups,
      initial: initialValue(instance, twin, key),
    };
    return [buildField(declared)];
  }).flat();
  // Without `useDefineForClassFields`, an undecorated property leaves no trace at all.
  const looksEmpty = fields.every(({ role, name }) => role === 'hidden' || name === tag?.property);
  const isOnlyTag = tag && Object.keys(instance).every((key) => key === tag.property);
  if (looksEmpty && !isOnlyTag && !isKnownToBeEmpty(dto, groups))
    warnOfEmptyDto(site.where, dto.name);
  return fields;
}

/** A source that has read the class's declaration lists its properties, even if there are none. */
const isKnownToBeEmpty = (dto: Class, groups: readonly string[]) =>
  [...hints.fieldSources].some((source) => source(dto, groups, dto)?.size === 0);

export function hintsOf(lineage: readonly Class[], groups: readonly string[]): Map<string, Hint> {
  const merged = new Map<string, Hint>();
  for (const type of lineage) {
    for (const source of hints.fieldSources) {
      for (const [key, hint] of source(type, groups, lineage.at(-1)!) ?? [])
        merged.set(key, { ...merged.get(key), ...hint });
    }
  }
  return merged;
}

/** The properties with `@Type` or `@Transform`, which the storage has no method to list. */
export function transformedKeys(lineage: readonly Class[]): string[] {
  type Store = Map<Class, Map<string, unknown>>;
  const stores = transformerStorage as unknown as {
    _typeMetadatas: Store;
    _transformMetadatas: Store;
  };
  return [stores._typeMetadatas, stores._transformMetadatas].flatMap((store) =>
    lineage.flatMap((type) => [...(store.get(type)?.keys() ?? [])]),
  );
}

function samples(dto: Class, create: () => object, site: Site): [Instance, Instance] {
  try {
    return [create() as Instance, create() as Instance];
  } catch (error) {
    throw mistake(
      site,
      `new ${dto.name}() failed (${messageOf(error)}). A DTO's constructor must work without ` +
        'arguments; a class that is read from text needs a static fromString(text).',
    );
  }
}

function assertEmpty(dto: Class, instance: Instance, site: Site): void {
  const members = Object.keys(instance).length + Object.getOwnPropertyNames(dto.prototype).length;
  if (members <= 1 && dto.prototype.constructor.length === 0) return;
  throw mistake(
    site,
    `${dto.name} has no decorated property. Add class-validator decorators or @Field to its ` +
      `properties, give it a static fromString(text), or add { type } to name what the model sends.`,
  );
}

/** Class fields show their order in an instance. Decorators of several libraries do not. */
function inDeclarationOrder(keys: string[], instance: Instance): string[] {
  const own = Object.keys(instance).filter((key) => keys.includes(key));
  return own.length === keys.length ? own : keys;
}

function isSettable(instance: Instance, key: string): boolean {
  const holder = Object.hasOwn(instance, key)
    ? instance
    : lineageOf(instance).findLast((link) => Object.hasOwn(link, key));
  const descriptor = holder && Object.getOwnPropertyDescriptor(holder, key);
  if (key === '__proto__') return false;
  return (
    !descriptor ||
    !!descriptor.set ||
    (!!descriptor.writable && typeof descriptor.value !== 'function')
  );
}

function initialValue(instance: Instance, twin: Instance, key: string): Declaration['initial'] {
  if (!Object.hasOwn(instance, key) || instance[key] === undefined) return undefined;
  const value = instance[key];
  // Two instances made in one millisecond agree on the time, which the next run will not. So a
  // value that may be a time is not shown. It still applies, so a wrong guess here costs a hint.
  const clock =
    typeof value === 'number'
      ? value > 1e9
      : /^\d{4}-\d\d-\d\d/.test(typeof value === 'string' ? value : '');
  return { value, instance, constant: !clock && isDeepStrictEqual(value, twin[key]) };
}
