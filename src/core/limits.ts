/** Bounds on what a model may send and is sent. */
export interface Limits {
  /** UTF-8 bytes of one call's arguments. Default: 4 MiB. */
  maxArgumentBytes: number;
  /** Levels of arrays and objects in one call's arguments. Default: 64. */
  maxDepth: number;
  /** Calls in one batch. Default: 1,024. */
  maxCalls: number;
  /** Characters of a result's text, beyond which it is cut. Default: 200,000. */
  maxResultChars: number;
}

export const DEFAULT_LIMITS: Readonly<Limits> = {
  maxArgumentBytes: 4 * 1024 * 1024,
  maxDepth: 64,
  maxCalls: 1024,
  maxResultChars: 200_000,
};
