import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { ts } from 'ts-morph';

interface Manifest {
  name?: string;
  type?: string;
}

/** The nearest package.json above a file. */
export function manifestOf(file: string): Manifest {
  const found = ts.findConfigFile(dirname(file), (path) => ts.sys.fileExists(path), 'package.json');
  // The compiler's parser is used, since like npm it takes a byte order mark.
  const parsed = found && ts.parseConfigFileTextToJson(found, readFileSync(found, 'utf8'));
  return (parsed ? parsed.config : {}) as Manifest;
}

const packages = new WeakMap<ts.SourceFile, string | undefined>();

/** The name of the package that declares a symbol. */
export const packageOf = (symbol: ts.Symbol | undefined) =>
  packageHolding(symbol?.declarations?.[0]);

function packageHolding(node: ts.Node | undefined): string | undefined {
  const file = node?.getSourceFile();
  if (!file) return undefined;
  if (!packages.has(file)) packages.set(file, manifestOf(file.fileName).name);
  return packages.get(file);
}

/** What a name stands for, through imports, renames and re-exports. */
export function original(symbol: ts.Symbol | undefined, checker: ts.TypeChecker) {
  return symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

interface Decorator {
  name: string | undefined;
  /** The package that it comes from. */
  from: string | undefined;
  args: readonly ts.Expression[];
}

export function decoratorsOf(node: ts.Node, checker: ts.TypeChecker): Decorator[] {
  const decorators = (ts.canHaveDecorators(node) && ts.getDecorators(node)) || [];
  return decorators.map(({ expression }) => {
    const call = ts.isCallExpression(expression) ? expression : undefined;
    const symbol = original(checker.getSymbolAtLocation(call?.expression ?? expression), checker);
    return { name: symbol?.name, from: packageOf(symbol), args: call?.arguments ?? [] };
  });
}

/** One of toolbind's decorators, under whatever name it was imported. */
export function ourDecorator(name: string, node: ts.Node, checker: ts.TypeChecker) {
  return decoratorsOf(node, checker).find((d) => d.name === name && d.from === 'toolbind');
}

/** Whether a parameter has a decorator of Nest's, or one that `createParamDecorator` made. */
export function hasNestDecorator(node: ts.Node, checker: ts.TypeChecker): boolean {
  const decorators = (ts.canHaveDecorators(node) && ts.getDecorators(node)) || [];
  return decorators.some(({ expression }) => {
    const signature = ts.isCallExpression(expression) && checker.getResolvedSignature(expression);
    return signature && packageHolding(signature.declaration)?.startsWith('@nestjs/');
  });
}

/** Whether the options given to a decorator have one of these keys. */
export function states(decorator: Decorator | undefined, keys: string[], checker: ts.TypeChecker) {
  const types = decorator?.args.map((argument) => checker.getTypeAtLocation(argument)) ?? [];
  return types.some((type) => keys.some((key) => type.getProperty(key)));
}

export const isString = (node: ts.Node, checker: ts.TypeChecker) =>
  checker.isTypeAssignableTo(checker.getTypeAtLocation(node), checker.getStringType());

export const hasModifier = (node: ts.Declaration, flags: ts.ModifierFlags) =>
  (ts.getCombinedModifierFlags(node) & flags) !== 0;

/** The expression that a decorator's options give for a key. */
export function optionOf({ args }: Decorator, key: string): ts.Expression | undefined {
  const options = args.findLast(ts.isObjectLiteralExpression);
  const option = options?.properties.find(
    ({ name }) => name && (ts.isIdentifier(name) || ts.isStringLiteral(name)) && name.text === key,
  );
  if (option && ts.isShorthandPropertyAssignment(option)) return option.name;
  return option && ts.isPropertyAssignment(option) ? option.initializer : undefined;
}
