import type { Type } from '@nestjs/common';
import type { DispatcherOptions } from '../../dispatch/options';

/** A dispatcher's options, without those that the application supplies. */
export interface ToolbindOptions<State = unknown> extends Omit<
  DispatcherOptions<State>,
  'registry' | 'resolve' | 'host'
> {
  /** The modules whose own providers are searched for tools. Default: all. */
  include?: readonly Type[];
  /**
   * Whether a model may set a DTO's properties that have no validator. Default: it may not, with a
   * warning unless a global `ValidationPipe` has `whitelist`.
   */
  unvalidatedProperties?: 'admit' | 'omit';
}
