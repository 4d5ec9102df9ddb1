// JSON that other code has written of a value, such as the body of an HTTP response.
import { HiddenValues, Transforms, type Writer } from './hidden-values';
import type { Members } from './orms';
import { toPlain } from './to-plain';
import { isObject } from './verdicts';

/**
 * `json` without the values that the classes in `source` hide, and with those masked that they mask.
 * Nothing else in it changes. Throws if it may hold such a value where that is not certain, with
 * `fix` in the message.
 */
export function withoutHidden(
  json: unknown,
  source: unknown,
  writer: Writer,
  fix: string,
): unknown {
  const hidden = new HiddenValues(new Transforms(), writer);
  hidden.add(source);
  if (hidden.isEmpty) return json;
  // The copy names no object as its source, since the writer may have wrapped the value.
  const copy = { source: {}, json, transformed: new Map() };

  function withhold(hider: string, path: string[]): never {
    const place = path.length > 0 ? ` in "${path.join('.')}"` : '';
    throw new TypeError(
      `The result is withheld, because it has${place} what may be the value of ${hider}, which ` +
        `is hidden or masked. ${fix}`,
    );
  }

  function search(value: unknown, path: string[]): unknown {
    if (Array.isArray(value)) return value.map((item) => search(item, path));
    if (!isObject(value)) {
      const hider = hidden.hiderOf(value);
      return hider ? withhold(hider, path) : value;
    }
    const members = Object.entries(value as Members).flatMap(([key, member]) => {
      const hider = hidden.hiderOfKey(key);
      if (hider) withhold(hider, path);
      const verdict = hidden.ofMember(copy, value as Members, key, member);
      if (verdict === 'drop') return [];
      if (verdict === 'keep') return [[key, member]];
      if (verdict === 'search') return [[key, search(member, [...path, key])]];
      return [
        [key, 'mask' in verdict ? toPlain(verdict.mask) : withhold(verdict.doubt, [...path, key])],
      ];
    });
    return Object.fromEntries(members);
  }

  return search(json, []);
}
