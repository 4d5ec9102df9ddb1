import { isDeepStrictEqual } from 'node:util';
import type { Class } from '../../../decorators/options';
import { messageOf, warnOnce } from '../../runtime/messages';
import { TransformationType } from '../../metadata/class-transformer';
import { metadataOf } from '../../metadata/class-validator';
import { lineageOf } from '../../runtime/classes';
import {
  type Checks,
  type Field,
  mayBeTime,
  type ObjectType,
  type ValueType,
} from '../../schema/model';
import { hints, untilHinted } from '../hints';
import { buildAll, mistake } from '../mistakes';
import { buildField } from './build-field';
import { classDeclarations } from './class-declarations';
import {
  type Declaration,
  OMIT_UNVALIDATED,
  type Site,
  type Tag,
  type UnvalidatedPolicy,
} from './declaration';

type Cache = WeakMap<Class, Map<string, ObjectType>>;

/** One cache for each policy, so that what one application admits is not admitted in another. */
const caches = untilHinted(() => new WeakMap<UnvalidatedPolicy, Cache>());

function cacheOf(policy: UnvalidatedPolicy): Cache {
  if (!caches().has(policy)) caches().set(policy, new WeakMap());
  return caches().get(policy)!;
}

/** Reads DTO and `fromString` classes, each once for a set of validation groups. */
export function classTypes(
  groups: readonly string[] = [],
  unvalidated = OMIT_UNVALIDATED,
): Site['typeOfClass'] {
  // Types are cached before their fields, for recursion. A mistake takes them all out again.
  let unfinished: [Map<string, ObjectType>, string][] | undefined;

  return function typeOfClass(target, where, tag): ValueType {
    const { fromString } = target as { fromString?: (text: string) => unknown };
    if (typeof fromString === 'function' && !tag) {
      return { kind: 'fromString', name: target.name, parse: fromString.bind(target) };
    }
    const variants = cacheOf(unvalidated).get(target) ?? new Map<string, ObjectType>();
    cacheOf(unvalidated).set(target, variants);
    const variant = JSON.stringify([groups, tag]);
    const known = variants.get(variant);
    if (known) return known;

    const create = () => new (target as new () => object)();
    const type: ObjectType = { kind: 'object', name: target.name, create, fields: [] };
    variants.set(variant, type);
    const outermost = !unfinished;
    (unfinished ??= []).push([variants, variant]);
    try {
      const fields = dtoFields(
        target,
        create,
        { groups, unvalidated },
        { where, decorator: '@Field', typeOfClass },
        tag,
      );
      type.fields = tag
        ? [tagField(tag, fields), ...fields.filter((f) => f.name !== tag.property)]
        : fields;
      return type;
    } catch (error) {
      if (outermost) for (const [holder, key] of unfinished) holder.delete(key);
      throw error;
    } finally {
      if (outermost) unfinished = undefined;
    }
  };
}

function tagField({ property, value, keep }: Tag, fields: readonly Field[]): Field {
  const declared = fields.find((field) => field.name === property);
  return {
    name: property,
    key: declared?.key ?? property,
    type: { kind: 'enum', values: [value] },
    required: true,
    description: declared?.description,
    role: keep || declared ? undefined : 'tag',
  };
}

type Instance = Record<string, unknown>;

/** The fields of a DTO: the properties that a decorator or a hint declares, or the policy admits. */
function dtoFields(
  dto: Class,
  create: () => object,
  { groups, unvalidated }: { groups: readonly string[]; unvalidated: UnvalidatedPolicy },
  site: Site,
  tag?: Tag,
): Field[] {
  const declarations = classDeclarations(dto, TransformationType.PLAIN_TO_CLASS, groups);
  const { keys, unvalidated: hinted, exposure, documented } = declarations;
  const [instance, twin] = samples(dto, create, site);
  const isOpen = (key: string) => !exposure.hides(key) && isSettable(instance, key);

  const undeclared = [...new Set([...Object.keys(instance), ...documented.keys(), ...hinted])]
    .filter((key) => !keys.has(key) && key !== tag?.property)
    .filter((key) => isOpen(key) && !documented.get(key)?.readOnly)
    // One that has validators in other groups is declared, and only left out of these.
    .filter((key) => !metadataOf(lineageOf(dto), []).has(key));
  for (const key of undeclared) {
    if (unvalidated.admits || (unvalidated.admitsHinted && hinted.includes(key))) keys.add(key);
    else unvalidated.onOmitted?.(dto, [key]);
  }
  if (keys.size === 0 && groups.length === 0 && !tag) assertEmpty(dto, instance, site);

  const fields = buildAll(inDeclarationOrder([...keys], instance), (key) => {
    // A validator on the class itself is recorded without a property.
    if (key === undefined) return hiddenField(dto.name, key, declarations.validatorsOf(key));
    if (!isOpen(key)) return hiddenField(exposure.nameOf(key), key, declarations.validatorsOf(key));

    const declared = declarations.declarationOf(key, site);
    declared.designType =
      Reflect.getMetadata('design:type', dto.prototype, key) ??
      declared.typeDecorator?.reflectedType ??
      declared.docs?.designType;
    declared.admitted = undeclared.includes(key);
    declared.exposed = exposure.exposed.includes(key);
    declared.groups = groups;
    declared.initial = initialValue(instance, twin, key);
    if (declared.name === tag?.property)
      declared.options = { enum: [tag.value], ...declared.options };
    return buildField(declared);
  }).filter((field) => field !== undefined);
  // Without `useDefineForClassFields`, an undecorated property leaves no trace at all.
  const looksEmpty = fields.every(({ role, name }) => role === 'hidden' || name === tag?.property);
  const isOnlyTag = tag && Object.keys(instance).every((key) => key === tag.property);
  if (looksEmpty && !isOnlyTag && !isKnownToBeEmpty(dto, groups)) {
    warnOnce(
      'TOOLBIND_EMPTY_DTO',
      `${site.where}: ${dto.name} has no property that a model can set, and toolbind cannot tell whether it ` +
        'is meant to be empty. Give its properties class-validator decorators or @Field, or ' +
        'generate the types with "toolbind extract". If it is empty, remove the parameter.',
    );
  }
  return fields;
}

/** The field of a property that the model cannot set, so that its validators still run. None without any. */
function hiddenField(name: string, key: string, checks: Checks): Field | undefined {
  if (checks.rules.length === 0) return undefined;
  const condition = checks.condition ?? ((_, value) => !checks.optional || value != null);
  const type = { kind: 'any' } as const;
  return { name, key, type, role: 'hidden', required: false, checks: { ...checks, condition } };
}

/** Whether a source has read the class's declaration, and found no property. */
const isKnownToBeEmpty = (dto: Class, groups: readonly string[]) =>
  [...hints.fieldSources].some((source) => source(dto, groups, dto)?.size === 0);

/** Two new instances. Comparing them shows which initial values are constant. */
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

/** Throws for a class that has members, though none is declared. */
function assertEmpty(dto: Class, instance: Instance, site: Site): void {
  const members = Object.keys(instance).length + Object.getOwnPropertyNames(dto.prototype).length;
  if (members <= 1 && dto.prototype.constructor.length === 0) return;
  throw mistake(
    site,
    `${dto.name} has no decorated property. Add class-validator decorators or @Field to its ` +
      `properties, give it a static fromString(text), or add { type } to name what the model sends.`,
  );
}

/** In source order, if an instance shows that for all. `keys` come grouped by library. */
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
  // A value that may be a time is not shown. It still applies, so a wrong guess costs only a hint.
  const constant = !mayBeTime(value) && isDeepStrictEqual(value, twin[key]);
  return { value, instance, constant };
}
