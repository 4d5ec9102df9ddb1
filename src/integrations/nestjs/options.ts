import type { Type } from '@nestjs/common';
import type { DispatcherOptions } from '../../dispatch/options';

/** A dispatcher's options, without the two that the application supplies. */
export interface ToolbindOptions extends Omit<DispatcherOptions, 'registry' | 'resolve'> {
  /** The modules whose own providers are searched for tools. Default: all. */
  include?: readonly Type[];
}
