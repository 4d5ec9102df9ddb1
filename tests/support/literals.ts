import fc from 'fast-check';

export const seeded = (numRuns) => ({ seed: 20240404, numRuns });

const awkward = fc.constantFrom(...`'"\\/,:[]{}()<>&\`\n\r\t\0 aé😀`, 'True', 'null', '007');
export const awkwardText = fc.string({ unit: awkward, maxLength: 8 });

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    awkwardText,
    fc.constantFrom(null, true, false, 1.5e-7, -0.25),
    fc.integer(),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(awkwardText, tie('value'), { maxKeys: 3, noNullPrototype: true }),
  ),
}));
export const jsonValue = value;

/** A JSON value as Python's `repr` prints it. */
export function python(value) {
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value === 'number') return String(value);
  if (Array.isArray(value)) return `[${value.map(python).join(', ')}]`;
  if (typeof value === 'object') {
    return `{${Object.entries(value)
      .map((entry) => entry.map(python).join(': '))
      .join(', ')}}`;
  }
  const quote = value.includes("'") && !value.includes('"') ? '"' : "'";
  const escapes = {
    '\\': '\\\\',
    '\n': '\\n',
    '\r': '\\r',
    '\t': '\\t',
    '\0': '\\x00',
    [quote]: `\\${quote}`,
  };
  return quote + [...value].map((character) => escapes[character] ?? character).join('') + quote;
}
