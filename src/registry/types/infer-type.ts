import type { Class } from '../../../decorators/options';
import { isRecord } from '../../json/json-schema';
import { warnOnce } from '../../runtime/messages';
import {
  eachOf,
  enumValues,
  isOfKind,
  type Literal,
  type Rule,
  type ValueType,
} from '../../schema/model';
import { mistake } from '../mistakes';
import type { Declaration, Site } from './declaration';
import { builtInName, externalType, missingItemType, namedType } from './named-type';

type Container = 'array' | 'set' | 'map' | 'record';

/** A value's type, from the most explicit source that has one. Nothing is guessed. */
export function inferType(declared: Declaration): ValueType {
  const { options, hint, validators, typeDecorator, transform } = declared;
  if (options.schema) return externalType(options.schema, declared);
  // Validators are ignored for a transform's stated type: that is its input, and they see its output.
  const stated = 'type' in options || typeDecorator !== undefined;
  const rules = transform && stated ? [] : validators.rules;
  const conditional = validators.condition !== undefined;

  let type: ValueType;
  if ('type' in options) type = fromOption(declared);
  else if (hint.type && !typeDecorator?.options?.discriminator && !(transform && stated)) {
    type = hint.type((target) => declared.typeOfClass(target, declared.where));
  } else type = fromMetadata(declared, rules);
  type = refineType(type, rules, { conditional, firm: stated });
  return options.enum ? withEnum(type, enumValues(options.enum), declared) : type;
}

function fromOption(declared: Declaration): ValueType {
  const type = namedType(declared.options.type, declared);
  const converted = declared.transform !== undefined || type.kind === 'fromString';
  if (builtInName(declared.designType) !== 'Array' || type.kind === 'array' || converted)
    return type;
  throw mistake(declared, 'it is an array, but "type" names one item. Write { type: [Item] }.');
}

function fromMetadata(declared: Declaration, rules: readonly Rule[]): ValueType {
  const container = containerOf(declared);
  const decorated = fromTypeDecorator(declared);
  const allowed = declared.options.enum && enumValues(declared.options.enum);
  const documented = () =>
    declared.docs?.itemType?.((target) => declared.typeOfClass(target, declared.where));
  const evident = (candidates: readonly Rule[]): ValueType | undefined => {
    if (allowed) return { kind: 'enum', values: allowed };
    const type = refineType(undefined, candidates, { conditional: true });
    if (type?.kind !== 'record' || !declared.validators.nested) return type;
    const named = documented();
    if (named) return named;
    throw mistake(declared, '@ValidateNested needs the class. Add @Type(() => Class).');
  };

  if (!container) {
    const type = decorated ?? (allowed ? undefined : fromDesign(declared)) ?? evident(rules);
    const isUnion = builtInName(declared.designType) === 'Object';
    if (isUnion && type?.kind === 'object' && exemptsText(declared)) {
      warnOnce(
        'TOOLBIND_UNTYPED_PROPERTY',
        `${declared.where}: its @ValidateIf lets text through, but only its class is described. Export the ` +
          'class and generate the types with "toolbind extract", which describes both.',
      );
    }
    return (
      type ??
      fromInitialValue(declared) ??
      documented() ??
      looseType(declared, 'value') ??
      unknownType(declared)
    );
  }
  const forItems = rules.filter((rule) => rule.each);
  const nested = forItems.some((rule) => rule.meaning.implies === 'array');
  const items = decorated ?? (nested ? undefined : evident(forItems));
  if (items) return { kind: container, items: nested ? { kind: 'array', items } : items };
  // Documentation of anything but a list names the whole value, and not its items.
  const isDocumented = declared.docs?.designType === Array;
  const lastResort = (isDocumented ? documented() : undefined) ?? looseType(declared, 'items');
  if (lastResort) return { kind: container, items: lastResort };
  throw missingItemType(
    declared,
    { array: 'an array', set: 'a Set', map: 'a Map', record: 'a record' }[container],
  );
}

function containerOf({
  designType,
  validators,
  initial,
  typeDecorator,
  docs,
  transform,
}: Declaration): Container | undefined {
  const design = builtInName(designType);
  if (design === 'Array') return 'array';
  if (design === 'Set') return 'set';
  if (design === 'Map') return 'map';
  // A union, an interface, or no metadata at all: only the validators can tell.
  if (design !== 'Object' && designType !== undefined) return undefined;
  const { rules, nestedEach } = validators;
  if (rules.some((rule) => !rule.each && rule.meaning.implies === 'record')) {
    return nestedEach && typeDecorator ? 'record' : undefined;
  }
  const starts = builtInName(initial?.value?.constructor);
  if (starts === 'Set' || starts === 'Map') return starts === 'Set' ? 'set' : 'map';
  const list = nestedEach || rules.some((rule) => rule.each || rule.meaning.implies === 'array');
  if (list || starts === 'Array') return 'array';
  const isScalar = rules.some(({ meaning }) => meaning.implies ?? meaning.values);
  return docs?.designType === Array && !isScalar && !transform ? 'array' : undefined;
}

function fromTypeDecorator(declared: Declaration): ValueType | undefined {
  if (!declared.typeDecorator) return undefined;
  const { typeFunction, options } = declared.typeDecorator;
  if (options?.discriminator) {
    const { property, subTypes } = options.discriminator;
    const keep = options.keepDiscriminatorProperty === true;
    const variant = ({ name, value }: { name: string; value: Class }) =>
      declared.typeOfClass(value, declared.where, { property, value: name, keep });
    return { kind: 'union', options: subTypes.map(variant) };
  }
  if (typeFunction?.length > 0) {
    throw mistake(
      declared,
      'a @Type that depends on the input cannot be described. Use its discriminator option.',
    );
  }
  const named: unknown = typeFunction?.();
  const unhelpful = !typeFunction || ['Array', 'Set', 'Map'].includes(builtInName(named) ?? '');
  return unhelpful ? undefined : namedType(named, declared);
}

function fromDesign(declared: Declaration): ValueType | undefined {
  const { designType } = declared;
  if (designType === undefined || builtInName(designType) === 'Object') return undefined;
  if (builtInName(designType) === 'Function') {
    throw mistake(
      declared,
      'its type is a function, or a class that was imported with "import type". Import the ' +
        'class as a value.',
    );
  }
  // swc and Vite emit an imported enum itself.
  if (isRecord(designType)) return { kind: 'enum', values: enumValues(designType) };
  return namedType(designType, declared);
}

/** The type of a scalar initial value or default: `limit = 10` has no annotation to emit. */
function fromInitialValue({ initial, options }: Declaration): ValueType | undefined {
  const kind = typeof (initial?.value ?? options.default);
  return kind === 'string' || kind === 'boolean' || kind === 'number' ? { kind } : undefined;
}

function unknownType(declared: Declaration): never {
  const cause =
    declared.designType === undefined
      ? 'the compiler emitted no type (tsx and esbuild never do; tsc needs "emitDecoratorMetadata": true; an import cycle hides a class)'
      : 'its type is an interface, a union or unannotated, and these leave no trace at run time';
  const fix =
    declared.decorator === '@Param'
      ? `Add ${declared.name ? '{ type: String } (or Number, and so on)' : '{ type: YourDto }'} or { schema } to @Param`
      : "Add a validator such as @IsString(), or @Type(() => Class), or @Field('…', { type })";
  const generate = declared.decorator === '@Param' ? 'generate' : 'export the class and generate';
  throw mistake(declared, `${cause}. ${fix}, or ${generate} the types with "toolbind extract".`);
}

interface Mode {
  /** The rules hold only sometimes, so they give a kind of value but do not narrow it. */
  conditional: boolean;
  /** The user named the type, so a validator may narrow it but not replace it. */
  firm?: boolean;
}

const SCALARS = ['string', 'number', 'integer', 'boolean', 'date', 'enum'];

/** A type narrowed by its validators: `number` with `@IsInt()` is an integer. */
function refineType(type: ValueType, rules: readonly Rule[], mode: Mode): ValueType;
function refineType(type: undefined, rules: readonly Rule[], mode: Mode): ValueType | undefined;
function refineType(type: ValueType | undefined, rules: readonly Rule[], mode: Mode) {
  if (!type) return impliedType(rules);
  if (type.kind === 'nullable') return { ...type, type: refineType(type.type, rules, mode) };
  const items = eachOf(type);
  if (items) {
    // `each` reaches one level down, so the items of items have no rules.
    const forItems = eachOf(items) ? [] : rules.filter((rule) => rule.each);
    return { ...type, items: refineType(items, forItems, mode) };
  }
  if (!SCALARS.includes(type.kind)) return type;

  const certain = mode.conditional ? [] : rules.filter((rule) => !rule.conditional);
  let values = type.kind === 'enum' ? type.values : undefined;
  for (const { values: allowed } of certain.map((rule) => rule.meaning)) {
    if (allowed) values = values?.filter((value) => allowed.includes(value)) ?? allowed;
  }
  if (values) return { kind: 'enum', values };
  if (type.kind === 'number' && certain.some((rule) => rule.meaning.implies === 'integer')) {
    return { ...type, kind: 'integer' };
  }
  // `@IsDateString() due: Date` holds a string at run time, whatever its annotation says.
  const kinds = rules.map((rule) => rule.meaning.implies).filter((kind) => kind !== undefined);
  const agrees =
    kinds.length === 0 ||
    kinds.some((kind) => isOfKind(type, kind === 'integer' ? 'number' : kind));
  const implied = agrees || mode.firm ? undefined : impliedType(rules);
  return implied ? refineType(implied, rules, { ...mode, firm: true }) : type;
}

function impliedType(rules: readonly Rule[]): ValueType | undefined {
  const implied = rules
    .map((rule) => rule.meaning.implies)
    .find((kind) => kind && kind !== 'array');
  if (implied === 'record') return { kind: 'record', items: { kind: 'any' } };
  if (implied && implied !== 'array') return { kind: implied === 'integer' ? 'number' : implied };
  const values = rules.flatMap((rule) => rule.meaning.values ?? []);
  const kinds = [
    ...new Set(values.map((value) => typeof value as 'string' | 'number' | 'boolean')),
  ];
  return kinds.length > 1 ? { kind: 'enum', values } : kinds[0] && { kind: kinds[0] };
}

/** Applies the `enum` option to a value or, for a list, to its items. */
function withEnum(type: ValueType, values: readonly Literal[], site: Site): ValueType {
  if (type.kind === 'nullable') return { ...type, type: withEnum(type.type, values, site) };
  if (type.kind === 'array' || type.kind === 'set' || type.kind === 'map') {
    return { ...type, items: withEnum(type.items, values, site) };
  }
  const allowed: ValueType = { kind: 'enum', values };
  const { kind } = type;
  const plain = kind === 'string' || kind === 'number' || kind === 'integer' || kind === 'boolean';
  if (values.length > 0 && (kind === 'enum' || (plain && isOfKind(allowed, kind)))) return allowed;
  throw mistake(site, `"enum" must list values of its type, which is ${kind}. Change one of them.`);
}

const ANY: ValueType = { kind: 'any' };

const ANY_BUT_NULL: ValueType = {
  kind: 'union',
  options: [
    { kind: 'string' },
    { kind: 'number' },
    { kind: 'boolean' },
    { kind: 'array', items: ANY },
    { kind: 'record', items: ANY },
  ],
};

/**
 * The fallback for a DTO's property, or its items, when nothing states the type: any JSON value,
 * which the validators then judge. Undefined under `@ValidateNested`, whose checks need the class,
 * and for a property that has no validator and is not admitted.
 */
function looseType(declared: Declaration, of: 'value' | 'items'): ValueType | undefined {
  const { decorator, designType, validators, admitted } = declared;
  const { rules, optional, lenient, condition, nested } = validators;
  const isValidated = rules.length > 0 || optional || lenient || condition !== undefined;
  // Where the compiler emits no types at all, the fix is to turn them on.
  const isHidden = decorator === '@Field' && isValidated && designType !== undefined;
  if (nested || !(isHidden || admitted)) return undefined;
  const subject = of === 'items' ? 'its items are' : 'it is';
  warnOnce(
    'TOOLBIND_UNTYPED_PROPERTY',
    `${declared.where}: ${subject} described as any JSON value, since nothing says more. Add a validator ` +
      'such as @IsString(), or export the class and generate the types with "toolbind extract".',
  );
  return of === 'value' && rules.length > 0 && !optional ? ANY_BUT_NULL : ANY;
}

/** Whether `@ValidateIf` exempts text from the checks on an object, as for `string | Dto`. */
function exemptsText({ key, validators: { condition } }: Declaration): boolean {
  const applies = (value: unknown) => condition?.({ [key]: value }, value);
  try {
    return !applies('text') && !!applies({});
  } catch {
    // It needs the other properties, so it is not about this one's type.
    return false;
  }
}
