import type { Class } from '../../decorators/options';
import { type MethodRecord, records } from '../../decorators/records';
import { ToolDefinitionError } from '../core/errors';
import { lineageOf } from '../core/lineage';
import { checkOptions } from './check-tool';
import { declareTool, inputType } from './declare-tool';
import { parseDocBlock } from './doc-block';
import { hints, type MethodHints, untilHinted } from './hints';
import { refuseNestParameters } from './nest-parameters';
import { inputSignature, readSignature } from './read-signature';
import { brokenEntry, type Entry, type Tool } from './tool';
import { OMIT_UNVALIDATED, type UnvalidatedPolicy } from './types/unvalidated';

export const declaringClass = ({ holder }: MethodRecord) =>
  (typeof holder === 'function' ? holder : holder.constructor) as Class;

/** A decorated method as `type` offers it, which may have inherited it. */
export function methodEntry(
  record: MethodRecord,
  type: Class,
  unvalidated = OMIT_UNVALIDATED,
): Entry {
  const origin = `${type.name}.${record.key}`;
  if (!record.tool) {
    const stray = record.params.length > 0 ? '@Param' : record.parallel ? '@Parallel' : '@Context';
    return brokenEntry(
      record.key,
      origin,
      `${origin} has ${stray} but no @Tool. Add @Tool('What it does.').`,
    );
  }
  const name = record.tool.name ?? record.key;
  return {
    name,
    origin,
    tool: untilHinted(() => buildTool(record, type, name, origin, unvalidated)),
  };
}

function buildTool(
  record: MethodRecord,
  type: Class,
  name: string,
  origin: string,
  unvalidated: UnvalidatedPolicy,
): Tool {
  const { holder, key, tool: options = {} } = record;
  if (!Object.hasOwn(holder, key)) {
    throw new ToolDefinitionError(
      `${origin} is a property, and @Tool needs a method. Make it one.`,
    );
  }
  checkOptions('@Tool', options, origin);
  const hinted = hints.methods.get(holder)?.get(key);
  refuseNestParameters(record, type, origin);
  const { bindings, ...signature } =
    'input' in options
      ? inputSignature(record, inputType(options, origin, unvalidated), origin)
      : readSignature(record, origin, parameterHints(record, hinted), unvalidated);
  const isStatic = typeof holder === 'function';
  return {
    ...declareTool(options, {
      name,
      origin,
      ...signature,
      isParallel: isParallel(record, type),
      comment: hinted?.description,
      returns: hinted?.returns,
    }),
    method: { type, key },
    ...(isStatic ? { instance: type } : { service: type }),
    invoke(instance, args, context) {
      const target = instance as Record<string, (...values: unknown[]) => unknown>;
      if (typeof target?.[key] !== 'function') {
        throw new ToolDefinitionError(
          `${origin}: "resolve" must return an instance of ${type.name}.`,
        );
      }
      return target[key](...bindings.map((bind) => bind(args, context)));
    },
  };
}

/** A base class's `@Parallel` says nothing about the tools that a subclass adds. */
export function isParallel(record: MethodRecord, type: Class): boolean {
  const lineage = lineageOf(type);
  const from = lineage.indexOf(declaringClass(record));
  return record.parallel ?? lineage.slice(from).some((link) => records.parallelClasses.has(link));
}

/** The words of a doc block in `@Tool` win over those of the method's comment. */
export function parameterHints({ tool, params }: MethodRecord, hinted: MethodHints | undefined) {
  const stated = parseDocBlock(tool?.description ?? '').parameters;
  return (hinted?.parameters ?? []).map((hint, index) => {
    const name = params.find((param) => param.index === index)?.name ?? hint.name ?? '';
    return { ...hint, description: stated.get(name) ?? hint.description };
  });
}
