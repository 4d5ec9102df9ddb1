import type { Class } from '../../../decorators/options';
import { ToolDefinitionError } from '../../core/errors';
import { TransformationType } from '../../metadata/class-transformer';
import { type Field, type ObjectType, plainObjectType, type ValueType } from '../../schema/model';
import { LIVE_SCHEMAS } from '../../schema/output';
import { mistake } from '../mistakes';
import { buildField } from './build-field';
import { classDeclarations } from './class-declarations';
import type { Declaration, Site, Tag } from './declaration';

/**
 * The JSON that a DTO class is written as. It differs from what the class reads: getters count,
 * class-transformer's decorators apply in the other direction, and nothing has a default.
 * With `onlyDescribes`, nothing is checked by it, so whatever is documented counts.
 */
export function outgoingType(
  root: Class,
  rootWhere: string,
  { onlyDescribes = false } = {},
): ValueType {
  const known = new Map<Class, Map<string | undefined, ObjectType>>();

  function typeOfClass(dto: Class, where: string, tag?: Tag): ValueType {
    if ('fromString' in dto && !tag) return { kind: 'string' };
    const variants = known.get(dto) ?? new Map<string | undefined, ObjectType>();
    known.set(dto, variants);
    if (variants.has(tag?.value)) return variants.get(tag?.value)!;

    const type = plainObjectType(dto.name);
    variants.set(tag?.value, type);
    const declarations = declarationsOf(
      dto,
      { where, decorator: '@Field', typeOfClass },
      onlyDescribes,
    );
    type.fields = declarations.filter(({ name }) => name !== tag?.property).flatMap(fieldOf);
    if (tag) type.fields.unshift(tagField(tag));
    if (type.fields.length > 0) return type;
    throw mistake(
      { where },
      `${dto.name} declares no property. Add class-validator decorators, @Expose, @ApiProperty or @Field.`,
    );
  }

  /** The field, if its type can be told. That is no mistake for one that is only documented, or in a group. */
  function fieldOf(declared: Declaration): Field[] {
    try {
      const field = outgoingField(declared);
      return [declared.admitted ? { ...field, required: false } : field];
    } catch (error) {
      if (!(error instanceof ToolDefinitionError && (onlyDescribes || declared.admitted)))
        throw error;
      const { name, key } = declared;
      return onlyDescribes ? [{ name, key, type: { kind: 'any' }, required: false }] : [];
    }
  }

  return typeOfClass(root, rootWhere);
}

function declarationsOf(dto: Class, site: Site, onlyDescribes: boolean): Declaration[] {
  const { keys, exposure, documented, declarationOf } = classDeclarations(
    dto,
    TransformationType.CLASS_TO_PLAIN,
  );
  // A validator on the class itself is recorded without a property.
  const declared = [...keys].filter((key) => key !== undefined && !exposure.hides(key));
  // A group's property is there only once a serializer that has the group has written it.
  const grouped = exposure.exposed.filter((key) => !exposure.excluded.includes(key));
  const published = [...documented].flatMap(([key, { isPublished }]) =>
    (isPublished ?? onlyDescribes) && !exposure.hides(key) ? [key] : [],
  );
  return [...new Set([...declared, ...published, ...grouped])].map((key) => {
    const said = declarationOf(key, site);
    const emitted = (kind: string): unknown => Reflect.getMetadata(kind, dto.prototype, key);
    const designType =
      emitted('design:returntype') ?? emitted('design:type') ?? said.docs?.designType;
    return { ...said, designType, admitted: !declared.includes(key) };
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

  const { type, required, checks } = buildField({ ...declared, isOutgoing: true });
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

/** The field of a union's tag. It is required only if instances keep it. */
const tagField = ({ property, value, keep }: Tag): Field => ({
  name: property,
  key: property,
  type: { kind: 'enum', values: [value] },
  required: keep,
});
