import { ts } from 'ts-morph';
import type { ParameterDeclaration } from '../../generated/declarations';
import { nearestName } from '../../schema/nearest-name';
import { nameOf } from './read-parameter';
import { isString, ourDecorator } from './symbols';

/** A tool's argument in the source, and what goes into the generated file for it. */
export type Argument = [ts.ParameterDeclaration, ParameterDeclaration];

/**
 * Hands a comment's words to the arguments, and gives a message for each name that fits none.
 * `commented` are the parameters of the overload that has the comment, which may name them otherwise.
 */
export function documentArguments(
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
