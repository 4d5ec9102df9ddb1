import { ts } from 'ts-morph';
import type { ParameterDeclaration } from '../../generated/declarations';
import { valueComment } from './doc-comment';
import type { Extraction } from './extraction';
import { Problem } from './problem';
import { readAnnotated, readNamedClasses } from './read-class';
import { allowsUndefined, literalOf } from './read-union';
import { hasNestDecorator, ourDecorator, packageOf, states } from './symbols';

/** One argument of a tool, without what the method's comment says of it. */
export function readParameter(
  node: ts.ParameterDeclaration,
  origin: string,
  found: Extraction,
): ParameterDeclaration {
  const { checker } = found;
  const name = nameOf(node);
  const valueType = checker.getTypeAtLocation(node);
  const param = ourDecorator('Param', node, checker);
  if (!param && isContext(node, checker)) return { name, context: true };
  if (node.dotDotDotToken) {
    throw new Problem(node, 'a tool cannot have a rest parameter. Make it an array.');
  }
  // Nest fills it, so it may be destructured, or be a request that no JSON can carry.
  const isNests = !param && hasNestDecorator(node, checker);
  if (!param && !isNests && !ts.isIdentifier(node.name)) {
    throw new Problem(
      node,
      "a destructured argument has no name. Add @Param() to make its properties the tool's " +
        "parameters, or name it with @Param('name').",
    );
  }

  const site = { node, path: `${origin}.${name}`, open: [], depth: 0 };
  const stated = states(param, ['type', 'schema'], checker);
  const type = stated ? undefined : found.attempt(() => readAnnotated(valueType, site, found));
  if (type instanceof Problem && !isNests && !states(param, ['enum'], checker)) throw type;
  readNamedClasses(site, found);
  return {
    name,
    type: type instanceof Problem ? undefined : type,
    optional: !!(node.questionToken ?? node.initializer) || allowsUndefined(valueType) || undefined,
    default: node.initializer && constantOf(node.initializer, checker),
    description: valueComment(node),
  };
}

export const nameOf = ({ name }: ts.ParameterDeclaration) =>
  ts.isIdentifier(name) ? name.text : 'arguments';

function isContext(node: ts.ParameterDeclaration, checker: ts.TypeChecker): boolean {
  const isOurs = (type: ts.Type): boolean => {
    const symbol = type.getSymbol();
    if (symbol?.name === 'ToolContext' && packageOf(symbol) === 'toolbind') return true;
    return (type.isIntersection() ? type.types : (type.getBaseTypes() ?? [])).some(isOurs);
  };
  const type = checker.getNonNullableType(checker.getTypeAtLocation(node));
  return !!ourDecorator('Context', node, checker) || isOurs(type);
}

/** The value of a literal, an enum member, a constant, or an array of these. */
function constantOf(node: ts.Expression, checker: ts.TypeChecker): unknown {
  if (!ts.isArrayLiteralExpression(node))
    return literalOf(checker.getTypeAtLocation(node), checker);
  const items = node.elements.map((item) => constantOf(item, checker));
  return items.includes(undefined) ? undefined : items;
}
