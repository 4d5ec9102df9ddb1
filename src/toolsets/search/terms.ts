import { stem } from 'porter2';

/** English function words: articles, pronouns, auxiliaries, conjunctions and plain prepositions. */
const STOP_WORDS = new Set(
  `a an the this that these those some any each such
  i me my mine we us our ours you your yours he him his she her hers it its they them their theirs
  what which who whom whose when where why how there here
  am is are was were be been being have has had having do does did doing
  can could will would shall should may might must
  and or but nor if then than so as because while also just very too please
  of to in on at by for with from into about
  s t d m ll re ve`.split(/\s+/),
);

/** Scripts that put no spaces between words, and Hangul, which joins particles to them. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}`;
const WORD = new RegExp(
  String.raw`((?:(?!\p{P})[${UNSPACED}])+)|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])+`,
  'gu',
);

/** Where `getHTTPStatus2` falls apart. The `s` of `URLs` stays with its word. */
const JOINT = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L}{2})(?=\p{N})/u;
const LATIN_ACCENT = /(?<=[a-z])\p{M}+/giu;

/** The words of a text or an identifier, in a form in which their variants are equal. */
export function termsOf(text: string): string[] {
  const plain = text.normalize('NFKD').replace(LATIN_ACCENT, '').normalize('NFC');
  const terms: string[] = [];
  for (const [word, unspaced] of plain.matchAll(WORD)) {
    for (const term of unspaced ? pairsIn(unspaced) : stemsIn(word)) terms.push(term);
  }
  return terms;
}

/** A word with joints counts whole as well, so that `GitHub` meets `github`. */
function stemsIn(word: string): string[] {
  const parts = word.split(JOINT);
  return (parts.length > 1 ? [word, ...parts] : parts)
    .map((part) => part.toLowerCase())
    .filter((part) => !STOP_WORDS.has(part))
    .map((part) => stem(part));
}

/** Without a dictionary, each two neighbouring characters stand for a word. */
function pairsIn(run: string): string[] {
  const characters = [...run];
  if (characters.length === 1) return characters;
  return characters.slice(1).map((second, index) => `${characters[index]}${second}`);
}
