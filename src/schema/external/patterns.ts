/** Syntax that, without the `u` flag, would silently stand for its own letters: `\p{L}`, `\Z`, `[:alpha:]`. */
const MISREAD = /\\(?![bBdDsSwWfnrtvck]|x[\dA-Fa-f]{2}|u[\dA-Fa-f]{4})[A-Za-z]|\[:[a-z]+:\]/;

/**
 * The expression for a schema's `pattern`. JSON Schema asks for the `u` flag, which forbids much
 * that other languages and plain JavaScript allow, such as `\:` and `[\w-.]`.
 */
export function compilePattern(pattern: string): RegExp {
  const source = pattern.replace(/\\([^])/gu, (escape, character: string) =>
    /[\dA-Za-z]/.test(character) ? escape : literal(character),
  );
  try {
    return new RegExp(source, 'u');
  } catch {
    if (!MISREAD.test(pattern.replaceAll('\\\\', ''))) return new RegExp(pattern);
    throw new Error(`the pattern /${pattern}/ is not in JavaScript's syntax. Rewrite it in that`);
  }
}

const literal = (character: string) => `\\u{${character.codePointAt(0)!.toString(16)}}`;
