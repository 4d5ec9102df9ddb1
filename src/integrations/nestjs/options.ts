import type { IncomingHttpHeaders } from 'node:http';
import type { Type } from '@nestjs/common';
import type { DispatcherOptions, ToolContext } from '../../index';

/** A dispatcher's options, without those that the application supplies. */
export interface ToolbindOptions<State = unknown> extends Omit<
  DispatcherOptions<State>,
  'registry' | 'resolve' | 'host'
> {
  /** The modules whose own providers and controllers are searched for tools. Default: all. */
  include?: readonly Type[];
  /**
   * Whether a model may set a DTO's properties that have no validator. Default: it may not, with a
   * warning unless a global `ValidationPipe` has `whitelist`.
   */
  unvalidatedProperties?: 'admit' | 'omit';
  /**
   * Gives the headers with which a route is called. `passed` has those of the request given to
   * `forRequest`, without the ones that describe that message itself. Default: `passed`.
   */
  headers?(
    this: void,
    passed: IncomingHttpHeaders,
    context: ToolContext<State>,
  ): IncomingHttpHeaders | Promise<IncomingHttpHeaders>;
}
