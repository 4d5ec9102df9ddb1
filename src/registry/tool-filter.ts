import { isThenable } from '../core/maybe-promise';
import type { ToolInfo } from '../core/tool-info';
import { wrongArgument } from '../core/wrong-argument';

/** Keeps the tools whose name matches, or for which the predicate holds. */
export type ToolFilter = RegExp | ((info: ToolInfo) => boolean);

/** A filter often decides who may run what, so one that would keep tools by accident throws. */
export function predicateOf(filter: ToolFilter): (info: ToolInfo) => boolean {
  if (typeof filter === 'function') {
    return (info) => {
      const keeps: unknown = filter(info);
      if (isThenable(keeps)) throw new TypeError('A tool filter cannot be async.');
      return Boolean(keeps);
    };
  }
  if (!(Symbol.search in Object(filter))) {
    throw wrongArgument('A tool filter is a regular expression or a predicate', filter);
  }
  // Unlike `test`, `search` keeps no state in a pattern with the g flag.
  return ({ name }) => name.search(filter) >= 0;
}
