/** Bounds on what a model may send and is sent. */
export interface Limits {
  /** UTF-8 bytes of one call's arguments. An object is estimated, a little below its JSON. Default: 4 MiB. */
  maxArgumentBytes: number;
  /** Levels of arrays and objects in one call's arguments. Default: 64. At most 512. */
  maxDepth: number;
  /** Calls in one batch. Beyond it, every call that has not started is refused. Default: 1,024. */
  maxCalls: number;
  /** Characters of a result's text, beyond which it is cut. Its `value` stays whole. Default: 200,000. */
  maxResultChars: number;
}

export const DEFAULT_LIMITS: Readonly<Limits> = {
  maxArgumentBytes: 4 * 1024 * 1024,
  maxDepth: 64,
  maxCalls: 1024,
  maxResultChars: 200_000,
};
