import { records } from '../../decorators/records';
import { ToolDefinitionError } from '../core/errors';
import {
  hintFields,
  hintMethods,
  type MethodHints,
  type MethodHintSource,
} from '../registry/hints';
import { documentParameters } from '../registry/shape-parameters';
import { lineageOf } from '../runtime/classes';
import {
  type Declarations,
  type ParameterDeclaration,
  type ToolDeclaration,
  VERSION,
} from './declarations';
import { fieldHints } from './field-hints';
import { ClassTable, typeBuilder, type TypeBuilder } from './value-type';

export type { Declarations };

/** Called by the file that `toolbind extract` writes, and not meant to be called by hand. */
export function declareTools(declarations: Declarations): void {
  const { version } = declarations;
  if (!(version >= 1 && version <= VERSION)) {
    throw new ToolDefinitionError(
      `The generated file has version ${version}, and this toolbind reads up to version ` +
        `${VERSION}. Update toolbind, or run "toolbind extract" again with this one.`,
    );
  }
  const classes = new ClassTable(declarations.classes);
  const build = typeBuilder(declarations.interfaces, classes);
  hintMethods(methodHints(declarations.tools, classes, build));
  hintFields(fieldHints(declarations, classes, build));
}

/** The generated file's tools, for the prototype or class that declares them. */
function methodHints(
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
