// The package has only Flow types.
declare module 'porter2' {
  /** The stem of an English word in lower case. */
  export function stem(word: string): string;
}
