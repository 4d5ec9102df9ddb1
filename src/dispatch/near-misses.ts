import { distance } from 'fastest-levenshtein';
import { quote } from '../core/excerpt';

const MOST_EDITS = 2;
/** In a short name, two edits make another word: `stage`, `status` and `store` are not `state`. */
const SHORTEST_FOR_EDITS = 7;

const squash = (name: string) => name.toLowerCase().replace(/[_-]/g, '');

/**
 * Gives a check that warns, once for each name, of an option that is nearly one of `known`. Without
 * type checking, `{ idempotencykey }` would let a write run twice. Other unknown keys are left
 * alone, since programs pass objects that have more than options in them.
 */
export function nearMissCheck(owner: string, known: readonly string[]): (options: object) => void {
  const knownNames = new Set(known);
  const warned = new Set<string>();
  return (options) => {
    for (const name in options) {
      if (knownNames.has(name) || warned.has(name)) continue;
      const meant = known.find((option) => !(option in options) && isNear(name, option));
      if (!meant) continue;
      warned.add(name);
      process.emitWarning(
        `${owner} has no option ${quote(name)}, and ignores it. Did you mean "${meant}"?`,
        { type: 'ToolbindWarning', code: 'TOOLBIND_UNKNOWN_OPTION' },
      );
    }
  };
}

function isNear(name: string, option: string): boolean {
  const allowed = option.length >= SHORTEST_FOR_EDITS ? MOST_EDITS : 0;
  return distance(squash(name), squash(option)) <= allowed;
}
