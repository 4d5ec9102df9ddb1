// Which members of a class a model may set, and what a plain object would lose of them.
import { ts } from 'ts-morph';
import { decoratorsOf, hasModifier } from './symbols';

const { ModifierFlags } = ts;

/** Whether a member is a public property whose value the class leaves to others. */
export function isData(member: ts.Symbol, decorated: boolean, checker: ts.TypeChecker): boolean {
  const node = member.declarations?.[0];
  if (!node || !(ts.isPropertyDeclaration(node) || ts.isParameter(node))) return false;
  if (node.getSourceFile().isDeclarationFile) return false;
  if (!ts.isIdentifier(node.name) && !ts.isStringLiteral(node.name)) return false;
  if (hasModifier(node, ModifierFlags.NonPublicAccessibilityModifier | ModifierFlags.Accessor))
    return false;
  const type = checker.getNonNullableType(checker.getTypeOfSymbol(member));
  if (type.getCallSignatures().length > 0) return false;
  // A readonly property with a value of its own, as in `readonly id = randomUUID()`, is no input.
  const computed =
    ts.isPropertyDeclaration(node) && node.initializer && hasModifier(node, ModifierFlags.Readonly);
  return !computed || decorated || isTag(member, checker);
}

/** `readonly kind = 'card'`: a property that starts with the only value that it can have. */
export function isTag(member: ts.Symbol, checker: ts.TypeChecker): boolean {
  const node = member.declarations?.[0];
  if (!node || !ts.isPropertyDeclaration(node) || !node.initializer) return false;
  const type = checker.getTypeAtLocation(node);
  return type.isStringLiteral() || (type.isLiteral() && !!(type.flags & ts.TypeFlags.EnumLiteral));
}

/** What `Partial<Dto>` or `Dto & Other` would lose of a class's member, being a plain object. */
export function lostWithClass(member: ts.Symbol, checker: ts.TypeChecker): string | undefined {
  const node = member.declarations?.find((one) => ts.isClassElement(one) || ts.isParameter(one));
  const owner = node && (ts.isParameter(node) ? node.parent.parent : node.parent);
  if (!node || !owner || !ts.isClassLike(owner)) return undefined;
  if (node.getSourceFile().isDeclarationFile)
    return "another package's class, whose validators would not run";
  // Any decorator counts, since one of the project's own may wrap a validator.
  const decorated =
    decoratorsOf(node, checker).length > 0 ||
    decoratorsOf(owner, checker).some(({ from }) => from === 'class-transformer');
  if (decorated) return 'a class, whose decorators and validators would not run';
  return isData(member, false, checker) ? undefined : 'a class that does not let others set it';
}

/** Whether a constructor does more with its arguments than store them. A DTO is made without any. */
export function needsArguments(
  type: ts.Type,
  settable: readonly string[],
  checker: ts.TypeChecker,
): boolean {
  const node = checker.getTypeOfSymbol(type.symbol).getConstructSignatures()[0]?.declaration;
  if (!node || !ts.isConstructorDeclaration(node)) return false;
  const required = node.parameters.filter(
    (p) => !checker.isOptionalParameter(p) && !p.dotDotDotToken,
  );
  const statements = node.body?.statements.map((one) => one.getText().replace(/[\s;]/g, '')) ?? [];
  if (required.length === 0) return false;
  const names = required.map((parameter) => parameter.name.getText());
  const isStored = (name: string) =>
    settable.includes(name) || statements.includes(`Object.assign(this,${name})`);
  const onlyStores = /^(?:this\.([\w$]+)=\1|super\([\w$,]*\)|Object\.assign\(this,[\w$]+\))$/;
  return !names.every(isStored) || !statements.every((text) => onlyStores.test(text));
}
