import { ts } from 'ts-morph';
import type { Extraction, Site } from './extraction';
import { Problem } from './problem';

/** The problem with a type, and the ways out that its place allows. */
export function unsupported(
  type: ts.Type,
  { node }: Site,
  found: Extraction,
  why: string,
): Problem {
  const decorator = ts.isParameter(node) ? '@Param' : ts.isPropertyDeclaration(node) && '@Field';
  const fix = decorator
    ? `Change the type, or state what the model sends with { type } or { schema } in ${decorator}.`
    : "Change the type, leave the property out with Omit, or give the parameter's @Param a { schema }.";
  return new Problem(node, `the type ${found.checker.typeToString(type)} ${why}. ${fix}`);
}
