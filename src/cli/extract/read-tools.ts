import { ts } from 'ts-morph';
import type { ToolDeclaration } from '../../generated/declarations';
import { methodComment } from './doc-comment';
import { type Argument, documentArguments } from './document-tool';
import type { Extraction } from './extraction';
import { located, Problem } from './problem';
import { readClassesIn } from './read-class';
import { nameOf, readParameter } from './read-parameter';
import { readReturn } from './read-return';
import { hasModifier, hasNestDecorator, isString, optionOf, ourDecorator, states } from './symbols';

/** Every `@Tool` method of the project, in file order, or what stands in the way. */
export function readTools(found: Extraction): { tools: ToolDeclaration[]; problems: string[] } {
  const tools: ToolDeclaration[] = [];
  const problems: string[] = [];
  const visit = (node: ts.Node): void => {
    if (ts.isClassElement(node) && ourDecorator('Tool', node, found.checker)) {
      const tool = readTool(node, found, problems);
      if (tool) tools.push(tool);
    }
    ts.forEachChild(node, visit);
  };
  found.sources.files.forEach(visit);
  return { tools, problems };
}

function readTool(node: ts.ClassElement, found: Extraction, problems: string[]) {
  const { checker } = found;
  const owner = node.parent as ts.ClassLikeDeclaration;
  const symbol = node.name && checker.getSymbolAtLocation(node.name);
  const method = symbol?.name ?? '';
  const origin = `${owner.name?.text ?? 'default'}.${method}`;
  const report = (at: ts.Node, message: string, argument?: string) =>
    void problems.push(located(at, `${origin}${argument ? `, "${argument}"` : ''}: ${message}`));
  if (!ts.isMethodDeclaration(node)) return report(node, '@Tool needs a method. Make it one.');

  const tool = ourDecorator('Tool', node, checker)!;
  const hasInput = states(tool, ['input'], checker);
  const parameters = hasInput ? [] : parametersOf(node);
  const name = found.attempt(() =>
    found.importClass(checker.getTypeAtLocation(owner).symbol, node.name),
  );
  if (name instanceof Problem) {
    return isSelfDeclared(node, parameters, checker) ? undefined : report(name.node, name.message);
  }

  for (const schema of ['input', 'output'].flatMap((key) => optionOf(tool, key) ?? [])) {
    readClassesIn(schema, { node, path: origin, open: [], depth: 0 }, found);
  }
  const args = parameters.map((parameter): Argument => {
    const read = found.attempt(() => readParameter(parameter, origin, found));
    if (!(read instanceof Problem)) return [parameter, read];
    report(read.node, read.message, nameOf(parameter));
    return [parameter, { name: nameOf(parameter) }];
  });
  // Of an overloaded method, the first signature may be the one with the comment.
  const comment = [node, ...(symbol?.declarations?.filter(ts.isMethodDeclaration) ?? [])]
    .map((signature) => ({ ...methodComment(signature), signature }))
    .find(({ description, parameters }) => description || parameters.size > 0);
  const strays =
    comment && !hasInput
      ? documentArguments(comment.parameters, args, parametersOf(comment.signature), checker)
      : [];
  for (const message of strays) report(node.name, message);
  return {
    class: name,
    method,
    static: hasModifier(node, ts.ModifierFlags.Static) || undefined,
    description: comment?.description || undefined,
    parameters: args.map(([, declared]) => declared),
    returns: optionOf(tool, 'output') ? undefined : readReturn(node, checker),
  };
}

const parametersOf = (node: ts.MethodDeclaration) =>
  node.parameters.filter((parameter) => nameOf(parameter) !== 'this');

/** Whether a tool has its description and all its arguments from decorators. */
function isSelfDeclared(node: ts.Node, parameters: ts.Node[], checker: ts.TypeChecker): boolean {
  const tool = ourDecorator('Tool', node, checker);
  const described =
    tool?.args.some((argument) => isString(argument, checker)) ||
    states(tool, ['description'], checker);
  const declared = (parameter: ts.Node) =>
    ourDecorator('Param', parameter, checker) ??
    ourDecorator('Context', parameter, checker) ??
    hasNestDecorator(parameter, checker);
  return described && parameters.every(declared);
}
