import { ToolDefinitionError } from '../core/errors';
import { hintFields, hintMethods } from '../registry/hints';
import { ClassTable } from './class-table';
import { type Declarations, VERSION } from './declarations';
import { fieldHints } from './field-hints';
import { methodHints } from './method-hints';
import { typeBuilder } from './value-type';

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
  hintFields(fieldHints(declarations.dtos, classes, build));
}
