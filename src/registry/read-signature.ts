import type { MethodRecord, ParamRecord } from '../../decorators/records';
import { ToolContext } from '../core/tool-context';
import { TransformationType, transformOf } from '../metadata/class-transformer';
import { takeMetadata } from '../metadata/class-validator';
import { type Field, plainObjectType, type ValueType } from '../schema/model';
import type { ArgumentReader } from '../schema/read-arguments';
import { readValidators } from '../schema/validators/read-validators';
import { checkOptions } from './check-tool';
import { flatParameters, wholeOf } from './flat-parameters';
import type { MethodHints } from './hints';
import { buildAll, mistake } from './mistakes';
import { buildField } from './types/build-field';
import { classTypes } from './types/class-types';
import type { Declaration, UnvalidatedPolicy } from './types/declaration';
import { inferType } from './types/infer-type';

/** Picks one of a method's arguments out of the validated arguments and the context. */
type Binding = (args: unknown, context: ToolContext) => unknown;

/** A method's parameters as one type, and how a value of it is spread over the arguments. */
export interface Signature {
  parameters: ValueType;
  /** Default: the reader of `parameters`. */
  read?: ArgumentReader;
  bindings: Binding[];
}

/** The signature that `@Param`, `@Context` and hints declare. */
export function readSignature(
  record: MethodRecord,
  origin: string,
  hinted: MethodHints['parameters'],
  unvalidated?: UnvalidatedPolicy,
): Signature {
  const { holder, key, params, contexts, arity } = record;
  const designTypes = (Reflect.getOwnMetadata('design:paramtypes', holder, key) ?? []) as unknown[];
  const positions = [...params.map((param) => param.index), ...contexts];
  const count = Math.max(
    arity,
    designTypes.length,
    hinted.length,
    ...positions.map((at) => at + 1),
  );

  const fields: Field[] = [];
  let whole: { type: ValueType; where: string } | undefined;
  const bindings = buildAll(Array.from({ length: count }), (_, index): Binding => {
    const where = `${origin}, argument ${index + 1}`;
    if (positions.filter((position) => position === index).length > 1) {
      throw mistake({ where }, 'it has more than one @Param or @Context. Keep one.');
    }
    if (contexts.includes(index)) return (_args, context) => context;
    const hint = hinted[index] ?? {};
    const param = params.find((candidate) => candidate.index === index);
    if (!param && hint.name === undefined) throw undeclared(where, designTypes[index]);
    const declared = declare(
      param ?? { index, name: hint.name },
      where,
      designTypes[index],
      hint,
      unvalidated,
    );
    if (param && param.name === undefined) {
      if (whole) throw mistake(declared, 'only one @Param can be without a name. Name this one.');
      whole = { type: wholeType(declared), where: declared.where };
      return wholeOf;
    }
    if (fields.some(({ name }) => name === declared.name)) {
      throw mistake(declared, 'an earlier parameter has the same name. Rename one.');
    }
    fields.push(buildField(declared));
    // A parameter may be called `constructor`, and be absent.
    return (args) =>
      Object.hasOwn(args as object, declared.key)
        ? (args as Record<string, unknown>)[declared.key]
        : undefined;
  });

  const named = plainObjectType(key, fields);
  if (!whole) return { parameters: named, bindings };
  if (fields.length === 0) return { parameters: whole.type, bindings };
  return { ...flatParameters(named, whole.type, whole.where), bindings };
}

/** All that a `@Param`, the compiler and a hint say about one argument. */
export function declare(
  param: ParamRecord,
  at: string,
  designType: unknown,
  hint: Declaration['hint'],
  unvalidated?: UnvalidatedPolicy,
): Declaration {
  const { index, name = '', description, ...options } = param;
  const where = param.name === undefined ? at : `${at} ("${name}")`;
  if (param.name === '' || name === '__proto__') throw mistake({ where }, 'choose another name.');
  checkOptions('@Param', options, where);
  return {
    where,
    name,
    key: name,
    options: param,
    hint,
    designType,
    decorator: '@Param',
    typeOfClass: classTypes(asList(param.groups), unvalidated),
    ...applyDecorators(asList(param.validate), name),
  };
}

/** Takes one item as a list of it, as it may come where no compiler checks types. */
const asList = <T>(items?: readonly T[]) => ([] as T[]).concat(items ?? []);

/** Applies `{ validate: [Min(1)] }` to a throwaway class, to read what the decorators record. */
function applyDecorators(decorators: readonly PropertyDecorator[], name: string) {
  if (decorators.length === 0) return { validators: readValidators([]) };
  class Arguments {}
  for (const decorate of decorators) decorate(Arguments.prototype, name);
  return {
    validators: readValidators(takeMetadata(Arguments)),
    transform: transformOf(Arguments, name, TransformationType.PLAIN_TO_CLASS),
  };
}

function wholeType(whole: Declaration): ValueType {
  const type = inferType(whole);
  if (['object', 'record', 'external'].includes(type.kind)) return type;
  throw mistake(
    whole,
    "@Param without a name needs a DTO or an object schema. Name it: @Param('name').",
  );
}

function undeclared(where: string, designType: unknown) {
  const fix =
    designType === ToolContext
      ? 'Add @Context().'
      : 'Add @Param(\'name\') or @Context(), or generate the declarations with "toolbind extract" and import that file first.';
  return mistake({ where }, `it is not declared. ${fix}`);
}
