// What only a route's source shows: input that no decorator declares, and answers that are no JSON.
import { ts } from 'ts-morph';
import {
  decoratorsOf,
  hasNestDecorator,
  original,
  ourDecorator,
  packageOf,
  states,
} from './symbols';

const VERBS = /^(Get|Post|Put|Patch|Delete|Options|Head|All|Search|Sse|RequestMapping)$/;

const nestDecorators = (node: ts.Node, checker: ts.TypeChecker) =>
  decoratorsOf(node, checker).filter(({ from }) => from === '@nestjs/common');

const nestDecorator = (node: ts.Node, names: RegExp, checker: ts.TypeChecker) =>
  nestDecorators(node, checker).find(({ name }) => names.test(name ?? ''));

/** Whether a method is a route. Any of a `@Controller` is, since a user's decorator may wrap `@Get`. */
export const isRoute = (method: ts.ClassElement, checker: ts.TypeChecker) =>
  !!(
    nestDecorator(method, VERBS, checker) ?? nestDecorator(method.parent, /^Controller$/, checker)
  );

/** Whether a route's argument comes from its caller, and has only its type to describe it. */
export function isDescribedByType(node: ts.ParameterDeclaration, checker: ts.TypeChecker): boolean {
  const input = nestDecorator(node, /^(Param|Query|Body)$/, checker);
  // A project's own decorator may wrap one of those.
  if (!input) return decoratorsOf(node, checker).length > 0 && !hasNestDecorator(node, checker);
  const isSchema = (type: ts.Type) => ['~standard', '_def'].some((key) => type.getProperty(key));
  const holdsSchema = (pipe: ts.Expression) =>
    ts.isNewExpression(pipe) &&
    pipe.arguments?.some((argument) => isSchema(checker.getTypeAtLocation(argument))) &&
    // A #private schema cannot be read at run time.
    !checker
      .getTypeAtLocation(pipe)
      .getProperties()
      .some(({ name }) => name.includes('#'));
  const dto = checker.getTypeAtLocation(node).getSymbol();
  const statics = dto?.valueDeclaration ? checker.getTypeOfSymbol(dto).getProperties() : [];
  const isSchemaClass =
    !!dto &&
    !!(dto.flags & ts.SymbolFlags.Class) &&
    statics.some((member) => isSchema(checker.getTypeOfSymbol(member)));
  return !isSchemaClass && !input.args.some(holdsSchema);
}

/** Something that a route does and its tool cannot. `isCertain`: every call would meet it. */
export interface Obstacle {
  node: ts.Node;
  message: string;
  isCertain: boolean;
}

/** What a route does that its tool cannot. Each message is given once, at its first place. */
export function obstaclesIn(method: ts.MethodDeclaration, checker: ts.TypeChecker): Obstacle[] {
  const all = [...hiddenInput(method, checker), ...otherAnswers(method, checker)];
  return all.filter((one) => one === all.find(({ message }) => message === one.message));
}

/** By the request's property, the option of `@Tool` that states it. */
const INPUT = new Map<string | undefined, 'query' | 'body'>([
  ['query', 'query'],
  ['body', 'body'],
  ['rawBody', 'body'],
]);

function hiddenInput(method: ts.MethodDeclaration, checker: ts.TypeChecker): Obstacle[] {
  const tool = ourDecorator('Tool', method, checker);
  const isDeclared = (place: 'query' | 'body') =>
    states(tool, [place], checker) ||
    method.parameters.some((parameter) => {
      const decorator = nestDecorator(parameter, place === 'body' ? /^Body$/ : /^Query$/, checker);
      return decorator && !decorator.args.some(ts.isStringLiteralLike);
    });
  const mayHideInput = !states(tool, ['query', 'body'], checker);
  const reads = (by: string, uses: Use[]) =>
    uses.flatMap(({ node, member }): Obstacle[] => {
      if (member === 'file' || member === 'files') {
        return [
          { node, message: 'it takes an upload, which a tool cannot send.', isCertain: true },
        ];
      }
      const place = INPUT.get(member);
      if (place && !isDeclared(place)) {
        const message =
          `${by} reads the request's ${place}, which the tool does not offer. State it with ` +
          `@Tool({ ${place}: YourDto }), or write ${place}: false if a call needs none.`;
        return [{ node, message, isCertain: true }];
      }
      if (member !== undefined || !mayHideInput) return [];
      const message =
        `${by} gives the request to a library, which may read input from it. State that with ` +
        '"query" or "body" in @Tool, or write query: false if there is none.';
      return [{ node, message, isCertain: false }];
    });

  const ofArguments = method.parameters.flatMap((parameter) => {
    if (nestDecorator(parameter, /^(Req|Request)$/, checker))
      return reads('it', usesOf(parameter, checker));
    if (nestDecorator(parameter, /^RawBody$/, checker))
      return reads('it', [{ node: parameter, member: 'body' }]);
    return (ts.getDecorators(parameter) ?? []).flatMap((decorator) =>
      reads(`@${calleeOf(decorator).getText()}`, usesByDecorator(decorator, checker)),
    );
  });
  const injected = injectedRequestOf(method, checker);
  return [...ofArguments, ...(injected ? reads('it', usesOf(injected, checker, method.body)) : [])];
}

/** The constructor's `@Inject(REQUEST) private request`. */
function injectedRequestOf({ parent }: ts.MethodDeclaration, checker: ts.TypeChecker) {
  const members = ts.isClassLike(parent) ? [...parent.members] : [];
  return members
    .find(ts.isConstructorDeclaration)
    ?.parameters.find(
      (one) => nestDecorator(one, /^Inject$/, checker)?.args[0]?.getText() === 'REQUEST',
    );
}

const calleeOf = ({ expression }: ts.Decorator) =>
  ts.isCallExpression(expression) ? expression.expression : expression;

/** What a decorator from `createParamDecorator` reads of the request. */
function usesByDecorator(decorator: ts.Decorator, checker: ts.TypeChecker): Use[] {
  const symbol = original(checker.getSymbolAtLocation(calleeOf(decorator)), checker);
  const declaration = symbol?.valueDeclaration;
  const from = packageOf(symbol) ?? '';
  if (!declaration || from === 'toolbind' || from.startsWith('@nestjs/')) return [];
  if (declaration.getSourceFile().isDeclarationFile) {
    const givesObject = checker.getTypeAtLocation(decorator.parent).flags & ts.TypeFlags.Object;
    return givesObject ? [{ node: decorator }] : [];
  }
  // The request has no type there, so any `body` or `query` that is read is taken for its own.
  return descendantsOf(declaration).flatMap((node) => {
    const member = memberReadBy(node);
    return INPUT.has(member) ? [{ node: decorator, member }] : [];
  });
}

/** By the response's method, what it answers with. */
const NOT_JSON = new Map([
  ['redirect', 'a redirect'],
  ['render', 'a page'],
  ['view', 'a page'],
  ['sendFile', 'a file'],
  ['download', 'a file'],
  ['attachment', 'a file'],
  ['write', 'a stream'],
]);

function otherAnswers(method: ts.MethodDeclaration, checker: ts.TypeChecker): Obstacle[] {
  const response = method.parameters.find((one) => nestDecorator(one, /^(Res|Response)$/, checker));
  const uses = response ? usesOf(response, checker) : [];
  const isBytes = (type: ts.Type): boolean =>
    type.isUnion()
      ? type.types.some(isBytes)
      : /^(StreamableFile|Buffer|Uint8Array)$/.test(type.getSymbol()?.name ?? '') ||
        (!!type.getProperty('pipe') && !!type.getProperty('read'));
  const typeOf = (node: ts.Node) =>
    checker.getAwaitedType(checker.getTypeAtLocation(node)) ?? checker.getAnyType();

  const answers = uses.flatMap(({ node, member = '' }): [ts.Node, string | undefined][] => {
    const call = ts.isCallExpression(node.parent) ? node.parent : undefined;
    if (NOT_JSON.has(member)) return [[node, NOT_JSON.get(member)]];
    if (member === '' && call && /pipe(line)?$/.test(call.expression.getText()))
      return [[node, 'a stream']];
    if (!/^(send|json|end)$/.test(member) || !call?.arguments[0]) return [];
    // An error's body says nothing of what a successful call gets.
    if (/\((?:[45]\d\d|HttpStatus\.(?!OK|CREATED|ACCEPTED))/.test(node.getText())) return [];
    return [[node, isBytes(typeOf(call.arguments[0])) ? 'a file' : undefined]];
  });
  for (const { expression } of descendantsOf(method.body, ts.isFunctionLike).filter(
    ts.isReturnStatement,
  )) {
    const isSent = (value: ts.Node) =>
      uses.some(({ node }) => node.pos >= value.pos && node.end <= value.end);
    if (expression && !isSent(expression))
      answers.push([expression, isBytes(typeOf(expression)) ? 'a file' : undefined]);
  }
  if (nestDecorator(method, /^Render$/, checker))
    answers.splice(0, Infinity, [method.name, 'a page']);

  const isCertain = answers.every(([, kind]) => kind !== undefined);
  return answers.flatMap(([node, kind]) => {
    const message = isCertain
      ? `it answers with ${kind}, which a tool cannot pass on. Put @Tool on a route that gives JSON.`
      : `it may answer with ${kind}, which a tool cannot pass on. A call asks for JSON.`;
    return kind ? [{ node, message, isCertain }] : [];
  });
}

/** A property that is read of a value. Without `member`, the value goes to code that cannot be read. */
interface Use {
  node: ts.Node;
  member?: string;
}

/** The uses of a parameter, also in the project's own functions that it is passed to. */
function usesOf(
  declaration: ts.ParameterDeclaration | ts.VariableDeclaration,
  checker: ts.TypeChecker,
  scope: ts.Node | undefined = ts.findAncestor(declaration, ts.isFunctionLike),
  seen = new Set<ts.Node>(),
): Use[] {
  if (seen.has(declaration)) return [];
  seen.add(declaration);
  const { name } = declaration;
  if (ts.isObjectBindingPattern(name))
    return name.elements.map((node) => ({ node, member: memberReadBy(node) ?? '' }));

  const follow = (value: ts.Node): Use[] => {
    const { parent } = value;
    const isWrapper =
      ts.isParenthesizedExpression(parent) ||
      ts.isAsExpression(parent) ||
      ts.isNonNullExpression(parent);
    if (isWrapper || (ts.isPropertyAccessExpression(parent) && parent.name === value))
      return follow(parent);
    if (ts.isVariableDeclaration(parent)) return usesOf(parent, checker, undefined, seen);
    const member = ts.isBindingElement(parent) ? undefined : memberReadBy(parent);
    if (member !== undefined) {
      // `res.status(302).redirect(…)` and `res.raw.write(…)` go on with the same response.
      const next = ts.isCallExpression(parent.parent) ? parent.parent : member === 'raw' && parent;
      const goesOn = next && ts.isPropertyAccessExpression(next.parent);
      return [{ node: parent, member }, ...(goesOn ? follow(next) : [])];
    }
    if (!ts.isCallExpression(parent) || parent.expression === value) return [];
    const callee = checker.getResolvedSignature(parent)?.declaration;
    const taker =
      callee && 'body' in callee && callee.body
        ? callee.parameters[parent.arguments.indexOf(value as ts.Expression)]
        : undefined;
    return taker ? usesOf(taker, checker, undefined, seen) : [{ node: value }];
  };
  return descendantsOf(scope)
    .filter((node) => ts.isIdentifier(node) && node !== name && node.text === name.getText())
    .filter((node) => checker.getSymbolAtLocation(node)?.valueDeclaration === declaration)
    .flatMap(follow);
}

/** The `body` of `request.body`, `request['body']` or `const { body } = request`. */
function memberReadBy(node: ts.Node): string | undefined {
  if (ts.isPropertyAccessExpression(node)) return node.name.text;
  if (ts.isBindingElement(node)) return (node.propertyName ?? node.name).getText();
  const key = ts.isElementAccessExpression(node) ? node.argumentExpression : undefined;
  return key && ts.isStringLiteralLike(key) ? key.text : undefined;
}

function descendantsOf(root: ts.Node | undefined, skips = (_node: ts.Node) => false): ts.Node[] {
  const found: ts.Node[] = [];
  const visit = (node: ts.Node): void => {
    found.push(node);
    if (!skips(node)) ts.forEachChild(node, visit);
  };
  if (root) ts.forEachChild(root, visit);
  return found;
}
