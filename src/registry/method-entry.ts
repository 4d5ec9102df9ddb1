import type { Class } from '../../decorators/options';
import { type MethodRecord, records } from '../../decorators/records';
import { ToolDefinitionError } from '../core/errors';
import { ExecutionMode, ToolInfo, withTypeNames } from '../core/tool-info';
import { type ValueType, withoutNull } from '../schema/model';
import { argumentReader } from '../schema/read-arguments';
import { toJsonSchema } from '../schema/to-json-schema';
import { behaviourOf } from './behaviour';
import { checkOptions } from './check-options';
import { checkTool } from './check-tool';
import { parseDocBlock } from './doc-block';
import { documentParameters } from './document-parameters';
import { hints, untilHinted } from './hints';
import { lineageOf } from './lineage';
import { readSignature } from './read-signature';
import { brokenEntry, type Entry, type Tool } from './tool';

export const declaringClass = ({ holder }: MethodRecord) =>
  (typeof holder === 'function' ? holder : holder.constructor) as Class;

/** A decorated method as `type` offers it, which may have inherited it. */
export function methodEntry(record: MethodRecord, type: Class): Entry {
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
  return { name, origin, tool: untilHinted(() => buildTool(record, type, name, origin)) };
}

function buildTool(record: MethodRecord, type: Class, name: string, origin: string): Tool {
  const { holder, key, tool: options = {} } = record;
  if (!Object.hasOwn(holder, key)) {
    throw new ToolDefinitionError(
      `${origin} is a property, and @Tool needs a method. Make it one.`,
    );
  }
  checkOptions('@Tool', options, origin);
  const hinted = hints.methods.get(holder)?.get(key);
  const [stated, comment] = [
    parseDocBlock(options.description ?? ''),
    parseDocBlock(hinted?.description ?? ''),
  ];
  const parameterHints = (hinted?.parameters ?? []).map((hint, index) => {
    const parameter = record.params.find((param) => param.index === index)?.name ?? hint.name ?? '';
    return { ...hint, description: stated.parameters.get(parameter) ?? hint.description };
  });
  const signature = readSignature(record, origin, parameterHints);
  const { bindings } = signature;
  const parameters = documentParameters(signature.type, stated.parameters, origin);

  const info = new ToolInfo(
    name,
    stated.description || comment.description,
    toJsonSchema(parameters),
    {
      executionMode: isParallel(record, type) ? ExecutionMode.Parallel : ExecutionMode.Sequential,
      tags: options.tags,
    },
  );
  checkTool(info, origin, options);
  const isStatic = typeof holder === 'function';
  return {
    info: withTypeNames(info, typeNamesOf(parameters)),
    read: argumentReader(parameters),
    ...behaviourOf(options, parameters, origin),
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
function isParallel(record: MethodRecord, type: Class): boolean {
  const lineage = lineageOf(type);
  const from = lineage.indexOf(declaringClass(record));
  return record.parallel ?? lineage.slice(from).some((link) => records.parallelClasses.has(link));
}

function typeNamesOf(parameters: ValueType): Record<string, string> {
  const named = (parameters.kind === 'object' ? parameters.fields : []).flatMap((field) => {
    const type = withoutNull(field.type);
    return type.kind !== 'object' && 'name' in type && type.name
      ? [[field.name, type.name] as const]
      : [];
  });
  return Object.fromEntries(named);
}
