import { Param, Tool } from 'toolbind';

export class Counter {
  /**
   * Increments the argument by 1.
   *
   * ## Arguments
   * - `value` - Target value.
   */
  @Tool()
  incrementer(@Param('value', { type: 'i32' }) value: number): number {
    return value + 1;
  }
}
