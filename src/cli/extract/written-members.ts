import { ts } from 'ts-morph';
import { decoratorsOf, hasModifier, optionOf } from './symbols';

/** A property as it appears in a result's JSON. */
interface WrittenMember {
  name: string;
  symbol: ts.Symbol;
  /** Under `@Transform`, its type says nothing of its JSON. */
  isTransformed: boolean;
}

/**
 * The public properties of a returned object, as class-transformer's decorators leave them. Nothing
 * for a function or a library's object with methods, whose declaration does not show its JSON.
 */
export function writtenMembers(
  type: ts.Type,
  checker: ts.TypeChecker,
): WrittenMember[] | undefined {
  const isFunction = (symbol: ts.Symbol) =>
    checker.getNonNullableType(checker.getTypeOfSymbol(symbol)).getCallSignatures().length > 0;
  const declaration = type.getSymbol()?.declarations?.[0];
  const isOpaque =
    declaration?.getSourceFile().isDeclarationFile &&
    (ts.isClassLike(declaration) || type.getProperties().some(isFunction));
  if (isOpaque || type.getCallSignatures().length > 0) return undefined;

  const showsOnlyExposed = outgoing('Exclude', declaration, checker) !== undefined;
  return type.getProperties().flatMap((symbol) => {
    const node = symbol.declarations?.[0];
    const expose = outgoing('Expose', node, checker);
    const needsExpose = showsOnlyExposed || (node && isGetterOfClass(node));
    const isHidden =
      /^(__@|__#|#|__proto__$)/.test(symbol.name) ||
      (node && hasModifier(node, ts.ModifierFlags.NonPublicAccessibilityModifier)) ||
      outgoing('Exclude', node, checker) ||
      (expose ? optionOf(expose, 'groups') : needsExpose);
    if (isHidden || isFunction(symbol)) return [];
    const renamed = expose && optionOf(expose, 'name');
    const newName = renamed && checker.getTypeAtLocation(renamed);
    if (newName && !newName.isStringLiteral()) return [];
    const isTransformed = outgoing('Transform', node, checker) !== undefined;
    return { name: newName?.value ?? symbol.name, symbol, isTransformed };
  });
}

const isGetterOfClass = (node: ts.Node) => ts.isAccessor(node) && ts.isClassLike(node.parent);

/** One of class-transformer's decorators, unless it is only for what comes in. */
function outgoing(name: string, node: ts.Node | undefined, checker: ts.TypeChecker) {
  return (node ? decoratorsOf(node, checker) : []).find(
    (decorator) =>
      decorator.name === name &&
      decorator.from === 'class-transformer' &&
      optionOf(decorator, 'toClassOnly')?.kind !== ts.SyntaxKind.TrueKeyword,
  );
}
