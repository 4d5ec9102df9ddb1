import { ts } from 'ts-morph';
import type { ParameterDeclaration } from '../../generated/declarations';
import { nearestName } from '../../schema/nearest-name';
import { nameOf } from './read-parameter';
import { isString, ourDecorator } from './symbols';

/** A tool's argument in the source, and what goes into the generated file for it. */
export type Argument = [ts.ParameterDeclaration, ParameterDeclaration];

/** Hands a comment's words to the arguments, and gives a message for each name that fits none. */
export function documentArguments(
  listed: ReadonlyMap<string, string>,
  args: readonly Argument[],
  checker: ts.TypeChecker,
): string[] {
  const targets = new Map(args.flatMap((argument) => targetsOf(argument, checker)));
  return [...listed].flatMap(([name, words]) => {
    const describe = targets.get(name);
    if (words) describe?.(words);
    // `@param stops.city` is about a nested property, which its own comment can describe.
    if (describe ?? targets.has(name.split(/[.[]/)[0]!)) return [];
    const nearest = nearestName(name, targets.keys());
    const fix = nearest ? `Did you mean "${nearest}"?` : 'Remove it.';
    return `the comment lists "${name}", which is not a parameter. ${fix}`;
  });
}

type Target = [name: string, describe: (words: string) => void];

/** The names by which a comment may speak of an argument or its properties. */
function targetsOf([node, declared]: Argument, checker: ts.TypeChecker): Target[] {
  const param = ourDecorator('Param', node, checker);
  const stated = param?.args.find((argument) => isString(argument, checker));
  const statedType = stated && checker.getTypeAtLocation(stated);
  const names = [nameOf(node), ...(statedType?.isStringLiteral() ? [statedType.value] : [])];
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
