const SPACE = /[ \t\n\r]*/y;
// eslint-disable-next-line no-control-regex -- JSON forbids these inside a string.
const PLAIN_TEXT = /[^"\\\u0000-\u001f]*/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
const SCALAR = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;

/** The start of an escape, a word or a number, with nothing after it. */
const CUT_ESCAPE = /\\(?:u[\da-fA-F]{0,3})?$/y;
const CUT_SCALAR =
  /(?:t|tr|tru|f|fa|fal|fals|n|nu|nul|-|-?(?:0|[1-9]\d*)(?:\.|(?:\.\d+)?[eE][+-]?))$/y;

/**
 * Where a text stops being JSON, or undefined if it is JSON. For one that is only cut off, that is
 * its length. `JSON.parse` tells this in words alone, which differ between engines and versions.
 */
export function syntaxErrorAt(text: string): number | undefined {
  let at = 0;
  const skip = (pattern: RegExp): boolean => {
    pattern.lastIndex = at;
    const found = pattern.test(text);
    if (found) at = pattern.lastIndex;
    return found;
  };
  const take = (character: string): boolean => {
    skip(SPACE);
    if (text[at] !== character) return false;
    at++;
    return true;
  };
  const restOfString = (): boolean => {
    do skip(PLAIN_TEXT);
    while (skip(ESCAPE));
    skip(CUT_ESCAPE);
    return text[at] === '"' && take('"');
  };
  const members = (member: () => boolean, closer: string): boolean => {
    if (take(closer)) return true;
    do if (!member()) return false;
    while (take(','));
    return take(closer);
  };
  const property = () => take('"') && restOfString() && take(':') && value();
  // The caller has bounded the depth.
  const value = (): boolean => {
    if (take('{')) return members(property, '}');
    if (take('[')) return members(value, ']');
    if (take('"')) return restOfString();
    return !skip(CUT_SCALAR) && skip(SCALAR);
  };
  return value() && skip(SPACE) && at === text.length ? undefined : at;
}
