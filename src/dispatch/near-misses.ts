import { quote, warn } from '../runtime/messages';
import { isMisspelling } from '../runtime/nearest-name';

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
      const meant = known.find((option) => !(option in options) && isMisspelling(name, option));
      if (!meant) continue;
      warned.add(name);
      warn(
        'TOOLBIND_UNKNOWN_OPTION',
        `${owner} has no option ${quote(name)}, and ignores it. Did you mean "${meant}"?`,
      );
    }
  };
}
