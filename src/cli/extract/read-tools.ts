import { ts } from 'ts-morph';
import type { ParameterDeclaration, ToolDeclaration } from '../../generated/declarations';
import { nearestName } from '../../runtime/nearest-name';
import { methodComment, valueComment } from './doc-comment';
import { type Extraction, located, Problem } from './extraction';
import { readReturn } from './read-return';
import { isDescribedByType, isRoute, type Obstacle, obstaclesIn } from './read-route';
import {
  allowsUndefined,
  literalOf,
  readAnnotated,
  readClassesIn,
  readNamedClasses,
} from './read-type';
import {
  hasModifier,
  hasNestDecorator,
  isString,
  optionOf,
  ourDecorator,
  packageOf,
  states,
} from './symbols';

/** One tool's method, with the types that were skipped and what keeps its route from being a tool. */
interface Method {
  node: ts.ClassElement;
  origin: string;
  skipped: Problem[];
  obstacles: Obstacle[];
}

/** Every `@Tool` method of the project, in file order, or what stands in the way. */
export function readTools(
  found: Extraction,
  isTool = (node: ts.ClassElement) => !!ourDecorator('Tool', node, found.checker),
): { tools: ToolDeclaration[]; problems: string[]; methods: Method[] } {
  const { checker } = found;
  const nodes: ts.ClassElement[] = [];
  const visit = (node: ts.Node): void => {
    if (ts.isClassElement(node) && isTool(node)) nodes.push(node);
    ts.forEachChild(node, visit);
  };
  found.sources.files.forEach(visit);

  const problems: string[] = [];
  const tools = new Map<ts.Node, ToolDeclaration | undefined>();
  // Routes are read first: a class is read only once, and a route needs more of it than other tools.
  const routes = new Set(nodes.filter((node) => isRoute(node, checker)));
  found.hasRoutes = routes.size > 0;
  const methods = [...new Set([...routes, ...nodes])].map((node): Method => {
    found.isInRoute = routes.has(node);
    tools.set(node, readTool(node, found, problems));
    const skipped = [...found.skipped.values()];
    found.skipped.clear();
    const obstacles =
      found.isInRoute && ts.isMethodDeclaration(node) ? obstaclesIn(node, checker) : [];
    return { node, origin: originOf(node, checker), skipped, obstacles };
  });
  return { tools: nodes.flatMap((node) => tools.get(node) ?? []), problems, methods };
}

const originOf = ({ parent, name }: ts.ClassElement, checker: ts.TypeChecker) =>
  `${(parent as ts.ClassLikeDeclaration).name?.text ?? 'default'}.${(name && checker.getSymbolAtLocation(name)?.name) ?? ''}`;

function readTool(node: ts.ClassElement, found: Extraction, problems: string[]) {
  const { checker } = found;
  const owner = node.parent as ts.ClassLikeDeclaration;
  const symbol = node.name && checker.getSymbolAtLocation(node.name);
  const method = symbol?.name ?? '';
  const origin = originOf(node, checker);
  const report = (at: ts.Node, message: string, argument?: string) =>
    void problems.push(located(at, `${origin}${argument ? `, "${argument}"` : ''}: ${message}`));
  if (!ts.isMethodDeclaration(node)) return report(node, '@Tool needs a method. Make it one.');

  const tool = ourDecorator('Tool', node, checker);
  const hasInput = states(tool, ['input'], checker);
  const parameters = hasInput ? [] : parametersOf(node);
  const name = found.attempt(() =>
    found.importClass(checker.getTypeAtLocation(owner).symbol, node.name),
  );
  if (name instanceof Problem) {
    if (found.isInRoute) found.skip(method, node, name);
    else if (!isSelfDeclared(node, parameters, checker)) report(name.node, name.message);
    return undefined;
  }

  for (const schema of ['input', 'output', 'query', 'body'].flatMap(
    (key) => (tool && optionOf(tool, key)) ?? [],
  )) {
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
  // Stray names in a route's comment are let pass, since it was not written for the tool.
  if (!found.isInRoute) for (const message of strays) report(node.name, message);
  return {
    class: name,
    method,
    static: hasModifier(node, ts.ModifierFlags.Static) || undefined,
    description: comment?.description || undefined,
    parameters: args.map(([, declared]) => declared),
    // A route's return type is not used, since interceptors may change what it returns.
    returns:
      found.isInRoute || (tool && optionOf(tool, 'output')) ? undefined : readReturn(node, checker),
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

/** One argument of a tool, without what the method's comment says of it. */
function readParameter(
  node: ts.ParameterDeclaration,
  origin: string,
  found: Extraction,
): ParameterDeclaration {
  const { checker } = found;
  const name = nameOf(node);
  const valueType = checker.getTypeAtLocation(node);
  const param = ourDecorator('Param', node, checker);
  if (!param && isContext(node, checker)) return { name, context: true };
  if (found.isInRoute && !param && !isDescribedByType(node, checker))
    return { name, description: valueComment(node) };
  if (node.dotDotDotToken) {
    throw new Problem(node, 'a tool cannot have a rest parameter. Make it an array.');
  }
  // An argument that Nest fills may be destructured, or be a request that no JSON can carry.
  const isNests = found.isInRoute || (!param && hasNestDecorator(node, checker));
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
  if (type instanceof Problem && found.isInRoute) found.skip(name, node, type);
  readNamedClasses(site, found);
  return {
    name,
    type: type instanceof Problem ? undefined : type,
    optional: !!(node.questionToken ?? node.initializer) || allowsUndefined(valueType) || undefined,
    default: node.initializer && constantOf(node.initializer, checker),
    description: valueComment(node),
  };
}

const nameOf = ({ name }: ts.ParameterDeclaration) =>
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

/** A tool's argument in the source, and what goes into the generated file for it. */
type Argument = [ts.ParameterDeclaration, ParameterDeclaration];

/**
 * Hands a comment's words to the arguments, and gives a message for each name that fits none.
 * `commented` are the parameters of the overload that has the comment, which may name them otherwise.
 */
function documentArguments(
  listed: ReadonlyMap<string, string>,
  args: readonly Argument[],
  commented: readonly ts.ParameterDeclaration[],
  checker: ts.TypeChecker,
): string[] {
  const named = new Map(args.flatMap((argument) => targetsOf(argument, [], checker)));
  // A destructured argument has no name, so a comment makes one up: `@param options`.
  const invented = [...new Set([...listed.keys()].map(rootOf))].filter(
    (name) =>
      !named.has(name) &&
      (!nearestName(name, named.keys()) ||
        [...listed.keys()].some((key) => key.startsWith(`${name}.`))),
  );
  const aliasesOf = ([node]: Argument, index: number) => {
    const { name } = commented[index] ?? node;
    return ts.isIdentifier(name) ? [name.text] : invented.splice(0, 1);
  };
  const aliased = args.flatMap((one, index) => targetsOf(one, aliasesOf(one, index), checker));
  const targets = new Map([...aliased, ...named]);
  return [...listed].flatMap(([name, words]) => {
    const describe = targets.get(name);
    if (words) describe?.(words);
    // `@param stops.city` is about a nested property, which its own comment can describe.
    if (describe ?? targets.has(rootOf(name))) return [];
    const nearest = nearestName(name, targets.keys());
    const fix = nearest ? `Did you mean "${nearest}"?` : 'Remove it.';
    return `the comment lists "${name}", which is not a parameter. ${fix}`;
  });
}

const rootOf = (name: string) => name.split(/[.[]/)[0]!;

type Target = [name: string, describe: (words: string) => void];

/** The names by which a comment may speak of an argument or its properties. */
function targetsOf(
  [node, declared]: Argument,
  aliases: string[],
  checker: ts.TypeChecker,
): Target[] {
  const param = ourDecorator('Param', node, checker);
  const stated = param?.args.find((argument) => isString(argument, checker));
  const statedType = stated && checker.getTypeAtLocation(stated);
  const names = [
    nameOf(node),
    ...aliases,
    ...(statedType?.isStringLiteral() ? [statedType.value] : []),
  ];
  const itself = names.map((name): Target => [name, (words) => (declared.description ??= words)]);

  const { type } = declared;
  const isObject = typeof type === 'object' && ('interface' in type || 'class' in type);
  const isWhole = param && !stated;
  const members = isObject || isWhole ? checker.getTypeAtLocation(node).getProperties() : [];
  const prefixes = [...names.map((name) => `${name}.`), ...(isWhole ? [''] : [])];
  const properties = members.flatMap(({ name }) =>
    prefixes.map((prefix): Target => [
      prefix + name,
      (words) => (declared.properties = { ...declared.properties, [name]: words }),
    ]),
  );
  return [...itself, ...properties];
}
