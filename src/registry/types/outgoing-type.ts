import type { Class } from '../../../decorators/options';
import { records } from '../../../decorators/records';
import {
  exposureOf,
  type Target,
  TransformationType,
  transformOf,
} from '../../core/class-transformer';
import { lineageOf } from '../../core/lineage';
import { transformerStorage } from '../../core/transformer-storage';
import type { Field, ObjectType, ValueType } from '../../schema/model';
import { LIVE_SCHEMAS } from '../../schema/output/live-values';
import { readValidators } from '../../schema/validators/read-validators';
import { metadataOf } from '../../schema/validators/storage';
import { checkOptions } from '../check-options';
import { buildField } from './build-field';
import { type Declaration, mistake, type Site, type Tag } from './declaration';
import { docsOf } from './documentation';
import { hintsOf, transformedKeys } from './dto-fields';

const OUT = TransformationType.CLASS_TO_PLAIN;

/**
 * The JSON that a DTO class is written as. It differs from what the class reads: getters count,
 * class-transformer's decorators apply in the other direction, and nothing has a default.
 */
export function outgoingType(root: Class, rootWhere: string): ValueType {
  const known = new Map<Class, Map<string | undefined, ObjectType>>();

  function typeOfClass(dto: Class, where: string, tag?: Tag): ValueType {
    if ('fromString' in dto && !tag) return { kind: 'string' };
    const variants = known.get(dto) ?? new Map<string | undefined, ObjectType>();
    known.set(dto, variants);
    if (variants.has(tag?.value)) return variants.get(tag?.value)!;

    const type: ObjectType = { kind: 'object', name: dto.name, create: () => ({}), fields: [] };
    variants.set(tag?.value, type);
    const declarations = declarationsOf(dto, { where, decorator: '@Field', typeOfClass });
    type.fields = declarations.filter(({ name }) => name !== tag?.property).map(outgoingField);
    if (tag) type.fields.unshift(tagField(tag));
    if (type.fields.length > 0) return type;
    throw mistake(
      { where },
      `${dto.name} declares no property. Add class-validator decorators, @Expose or @Field.`,
    );
  }

  return typeOfClass(root, rootWhere);
}

function declarationsOf(dto: Class, site: Site): Declaration[] {
  const target = dto as unknown as Target;
  const lineage = lineageOf(dto);
  const validators = metadataOf(lineage, []);
  const options = new Map(
    lineage.flatMap((type) => [...(records.fields.get(type.prototype) ?? [])]),
  );
  const hinted = hintsOf(lineage, []);
  const documented = docsOf(dto);
  const exposure = exposureOf(target, OUT);
  const keys = new Set([
    ...hinted.keys(),
    ...validators.keys(),
    ...options.keys(),
    ...exposure.exposed,
    ...transformedKeys(lineage),
  ]);
  // A validator on the class itself is recorded without a property.
  const shown = [...keys].filter((key) => key !== undefined && !exposure.hides(key));
  return shown.map((key) => {
    const where = `${site.where}, ${dto.name}.${key}`;
    const { description, ...stated } = options.get(key) ?? {};
    checkOptions('@Field', stated, where);
    const typeDecorator = transformerStorage.findTypeMetadata(target, key);
    const hint = hinted.get(key) ?? {};
    const docs = documented.get(key);
    const emitted = (kind: string): unknown => Reflect.getMetadata(kind, dto.prototype, key);
    return {
      ...site,
      where,
      name: exposure.nameOf(key),
      key,
      options: options.get(key) ?? {},
      hint,
      docs,
      designType: emitted('design:returntype') ?? emitted('design:type') ?? docs?.designType,
      validators: readValidators(validators.get(key) ?? []),
      typeDecorator,
      transform: transformOf(target, key, OUT),
    };
  });
}

function outgoingField(declared: Declaration): Field {
  const { name, key, options, hint, docs, validators, transform, typeDecorator } = declared;
  const description = options.description || docs?.description || hint.description;
  const isTyped = 'type' in options || options.schema || typeDecorator;
  // Only the user can say what a transform makes of a value.
  if (transform && !isTyped) {
    return { name, key, description, type: { kind: 'any' }, required: false };
  }

  const { type, required, checks } = buildField(declared);
  // Compiler metadata does not show a `?` or a `| null`, so @Expose alone promises no value.
  const isPromised = validators.rules.length > 0 || 'description' in options || !!hint.type;
  const mayBeNull = options.nullable ?? (validators.optional || !isPromised);
  const written = asWritten(type);
  return {
    name,
    key,
    description,
    type: mayBeNull && written.kind !== 'nullable' ? { kind: 'nullable', type: written } : written,
    required: required && isPromised,
    checks: transform ? undefined : checks,
  };
}

function asWritten(type: ValueType): ValueType {
  switch (type.kind) {
    case 'date':
    case 'bigint':
      return { kind: 'external', schema: LIVE_SCHEMAS[type.kind], validate: (value) => value };
    case 'nullable':
      return { ...type, type: asWritten(type.type) };
    case 'array':
    case 'set':
    case 'record':
    case 'map':
      return { ...type, items: asWritten(type.items) };
    case 'union':
      return { ...type, options: type.options.map(asWritten) };
    default:
      return type;
  }
}

/** An instance need not hold the tag by which its class was chosen. */
const tagField = ({ property, value, keep }: Tag): Field => ({
  name: property,
  key: property,
  type: { kind: 'enum', values: [value] },
  required: keep,
});
