import type { Format, ToolInfo } from '../../index';

// By name, so that a format from another copy of the package is recognised.
export const DESCRIBE_DEFERRED = Symbol.for('toolbind.search.describe-deferred.1');

/** How a view from `withSearch` asks a native format for its definitions. */
export interface DescribesDeferred<Definitions> {
  [DESCRIBE_DEFERRED](kept: readonly ToolInfo[], deferred: readonly ToolInfo[]): Definitions;
}

export const isNative = (format: object): format is DescribesDeferred<unknown> =>
  DESCRIBE_DEFERRED in format;

/** The describing half of a native format. A plain list would not say which tools are deferred. */
export function describing<Definitions>(
  describeDeferred: DescribesDeferred<Definitions>[typeof DESCRIBE_DEFERRED],
): DescribesDeferred<Definitions> & Pick<Format<Definitions, never, never, unknown>, 'describe'> {
  return {
    [DESCRIBE_DEFERRED]: describeDeferred,
    describe() {
      throw new TypeError(
        'A format from nativeSearch needs withSearch(dispatcher).describe(format). Under ' +
          "another wrapper, such as withCode, use the provider's plain format.",
      );
    },
  };
}
