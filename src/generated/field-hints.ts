import type { Class } from '../../decorators/options';
import { records } from '../../decorators/records';
import {
  exposureOf,
  type Target,
  TransformationType,
  typeDecoratorOf,
  transformOf,
} from '../metadata/class-transformer';
import { hasValidators, metadataOf } from '../metadata/class-validator';
import type { FieldHintSource, Hint } from '../registry/hints';
import { builtInName } from '../registry/types/named-type';
import { lineageOf } from '../runtime/classes';
import type { ValueType } from '../schema/model';
import { readValidators } from '../schema/validators/read-validators';
import type { Declarations, PropertyDeclaration, TypeDeclaration } from './declarations';
import type { ClassTable, TypeBuilder } from './value-type';

/**
 * Hints for the generated file's DTOs. A hint lets the model set a property, so in a class with
 * validators any but tags and decorated properties are marked as `unvalidated`.
 */
export function fieldHints(
  { dtos, version }: Declarations,
  classes: ClassTable,
  build: TypeBuilder,
): FieldHintSource {
  function hintOf(
    dto: Class,
    groups: readonly string[],
    { name, type, ...plain }: PropertyDeclaration,
  ): Hint {
    if (!type) return plain;
    const stated = classOfTypeDecorator(dto, name);
    if (!stated) return { ...plain, type: (typeOfClass) => build(type, typeOfClass) };
    const { condition } = readValidators(metadataOf(lineageOf(dto), groups).get(name) ?? []);
    return {
      ...plain,
      type(typeOfClass) {
        const item = typeOfClass(stated);
        // `string | Dto`: under @ValidateIf, the class is only one of the things that may be sent.
        const mayBeOther = condition !== undefined && item.kind === 'object';
        return around(type, item, (other) => (mayBeOther ? [build(other, typeOfClass)] : []));
      },
    };
  }

  return (declaring, groups, dto) => {
    const name = classes.nameOf(declaring);
    if (name === undefined || !Object.hasOwn(dtos, name)) return undefined;
    const isDeclared = isValidated(dto) ? declaredBy(dto, groups) : undefined;
    const entries = dtos[name]!.flatMap((property) => {
      const unvalidated = !property.tag && isDeclared?.(property.name) === false;
      if (unvalidated && (version < 3 || !property.type)) return [];
      return [[property.name, { ...hintOf(dto, groups, property), unvalidated }] as const];
    });
    return new Map(entries);
  };
}

const isValidated = (dto: Class) => lineageOf(dto).some(hasValidators);

/** Whether a class's decorators already declare a property, in these validation groups. */
function declaredBy(dto: Class, groups: readonly string[]): (key: string) => boolean {
  const target = dto as Target;
  const lineage = lineageOf(dto);
  const validated = metadataOf(lineage, groups);
  const { exposed } = exposureOf(target, TransformationType.PLAIN_TO_CLASS, groups);
  const isTransformed = (key: string) =>
    !!typeDecoratorOf(target, key) || !!transformOf(target, key, TransformationType.PLAIN_TO_CLASS);
  return (key) =>
    validated.has(key) ||
    exposed.includes(key) ||
    lineage.some((link) => records.fields.get(link.prototype)?.has(key)) ||
    (groups.length === 0 && isTransformed(key));
}

/** `@Type(() => AddressDto) address: Address` is read as the class, with its validators. */
function classOfTypeDecorator(dto: Class, key: string): Class | undefined {
  const metadata = typeDecoratorOf(dto as Target, key);
  const named: unknown = metadata?.typeFunction?.length === 0 && metadata.typeFunction();
  return typeof named === 'function' && !builtInName(named) ? named : undefined;
}

/** `item` inside the lists, maps and nullability of `declared`, and beside a union's scalars. */
function around(
  declared: TypeDeclaration,
  item: ValueType,
  scalarOptions: (scalar: TypeDeclaration) => ValueType[],
): ValueType {
  const inside = (inner: TypeDeclaration) => around(inner, item, scalarOptions);
  if (typeof declared === 'string') return item;
  if ('nullable' in declared) return { kind: 'nullable', type: inside(declared.nullable) };
  if ('array' in declared) return { kind: 'array', items: inside(declared.array) };
  if ('set' in declared) return { kind: 'set', items: inside(declared.set) };
  if ('map' in declared) return { kind: 'map', items: inside(declared.map) };
  if ('union' in declared) {
    const scalars = declared.union.filter(isScalar).flatMap(scalarOptions);
    const others = new Set(declared.union.filter((option) => !isScalar(option)).map(inside));
    return scalars.length > 0 && others.size > 0
      ? { kind: 'union', options: [...scalars, ...others] }
      : item;
  }
  const holdsItems = 'record' in declared && declared.record !== 'any';
  return holdsItems ? { kind: 'record', items: inside(declared.record) } : item;
}

const isScalar = (declared: TypeDeclaration) => typeof declared === 'string' || 'enum' in declared;
