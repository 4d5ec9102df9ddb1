import type { Format } from '../core/format';
import type { ToolCall } from '../core/tool-call';
import { ToolRegistry } from '../registry/tool-registry';

/** How a view offers its tools to a model, where it does not simply describe them all. */
export interface Offer {
  /** What the model is told about. Tools that are new here can be run too: tag them `toolbind:view`. */
  readonly described: ToolRegistry;
  /** Turns a call to a stand-in, such as `call_tool`, into the real call. It must not throw. */
  unwrap?(this: void, call: ToolCall): ToolCall;
  /** Writes the definitions, where `described` is not all there is to say. */
  describe?(
    this: void,
    format: Pick<Format<unknown, never, never, unknown, unknown>, 'describe'>,
    options: unknown,
  ): unknown;
}

/** Makes an offer of a view's tools. `described` and `describe` are what the view offered before. */
export type Presenter = (
  tools: { all: ToolRegistry } & Pick<Offer, 'described' | 'describe'>,
) => Offer;

/** A view's tools, and what its presenters have made of them. */
export interface Offering extends Offer {
  /** The application's own tools, which `filter` narrows. */
  readonly own: ToolRegistry;
  readonly presenters: readonly Presenter[];
  /** What can be run: `own`, and what the presenters added. */
  readonly all: ToolRegistry;
}

/** Asked again for each narrower view, so that no presenter keeps a tool which that view hides. */
export function offeringOf(own: ToolRegistry, presenters: readonly Presenter[]): Offering {
  const plain: Offering = { own, presenters, all: own, described: own };
  return presenters.reduce((inner: Offering, present): Offering => {
    const offer = present({ all: inner.all, described: inner.described, describe: inner.describe });
    return {
      own,
      presenters,
      all: ToolRegistry.of(inner.all, offer.described),
      described: offer.described,
      describe: offer.describe,
      unwrap(call) {
        const real = offer.unwrap?.(call) ?? call;
        return inner.unwrap?.(real) ?? real;
      },
    };
  }, plain);
}
