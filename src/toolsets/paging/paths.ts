import { ToolError } from '../../index';

/** The way to a value inside a result. Empty for the result itself. */
export type Path = readonly (number | string)[];

/** As JavaScript writes it: `orders[3].lines`. `$` is the result itself. */
export function pathText(path: Path): string {
  const steps = path.map((step, at) => {
    if (typeof step === 'number' || /^(0|[1-9]\d*)$/.test(step)) return `[${step}]`;
    if (!/^[\p{L}_][\p{L}\d_-]*$/u.test(step)) return `[${JSON.stringify(step)}]`;
    return at > 0 ? `.${step}` : step;
  });
  return steps.join('') || '$';
}

/** Reads what `pathText` writes, and also `$.orders`, `orders.3` and `orders['a b']`. */
export function parsePath(text: string): Path {
  const step =
    /\[(\d+)\]|\[("(?:[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[\da-f]{4})*")\]|\['([^']*)'\]|\.?([^.[]+)/iy; // eslint-disable-line no-control-regex
  const rest = text.trim().replace(/^\$(?=$|[.[])/, '');
  const path: string[] = [];
  while (step.lastIndex < rest.length) {
    const found = step.exec(rest);
    if (!found) throw new ToolError('That is no path. Write one such as orders[3].lines.');
    path.push(found[2] ? (JSON.parse(found[2]) as string) : (found[1] ?? found[3] ?? found[4]!));
  }
  return path;
}
