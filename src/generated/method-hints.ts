import { records } from '../../decorators/records';
import { lineageOf } from '../core/lineage';
import { documentParameters } from '../registry/document-parameters';
import type { MethodHints, MethodHintSource } from '../registry/hints';
import type { ClassTable } from './class-table';
import type { ParameterDeclaration, ToolDeclaration } from './declarations';
import type { TypeBuilder } from './value-type';

/** The generated file's tools, for the prototype or class that declares them. */
export function methodHints(
  tools: readonly ToolDeclaration[],
  classes: ClassTable,
  build: TypeBuilder,
): MethodHintSource {
  const hintsOf = (tool: ToolDeclaration): MethodHints => ({
    description: tool.description,
    returns: tool.returns,
    parameters: tool.parameters.map(({ type, properties = {}, context, ...plain }) => ({
      ...plain,
      name: context ? undefined : plain.name,
      type:
        type &&
        ((typeOfClass) =>
          documentParameters(
            build(type, typeOfClass),
            new Map(Object.entries(properties)),
            `${tool.class}.${tool.method}`,
          )),
    })),
  });

  // A class decorator may export a subclass in place of the class that has the method.
  const holderOf = (tool: ToolDeclaration) => {
    const type = classes.find(tool.class);
    const lineage = type ? lineageOf(tool.static ? type : type.prototype) : [];
    return lineage.findLast((link) => records.methods.get(link)?.has(tool.method));
  };

  return (holder) => {
    const methods = records.methods.get(holder);
    const own = tools.filter((tool) => methods?.has(tool.method) && holderOf(tool) === holder);
    for (const tool of own) markContexts(holder, tool.method, tool.parameters);
    return new Map(own.map((tool) => [tool.method, hintsOf(tool)]));
  };
}

/** Does what `@Context()` would, for a `ToolContext` argument that has no decorator. */
function markContexts(holder: object, key: string, parameters: ParameterDeclaration[]): void {
  const record = records.methods.get(holder)?.get(key);
  parameters.forEach(({ context }, index) => {
    if (context && record && !record.contexts.includes(index)) record.contexts.push(index);
  });
}
