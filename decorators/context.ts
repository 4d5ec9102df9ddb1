import { assertUsage, memberName } from './placement';
import { methodRecord } from './records';

/** This argument receives the `ToolContext`. The model never sees it. */
export function Context(): ParameterDecorator;
export function Context(...given: unknown[]): ParameterDecorator {
  assertUsage(given, 0, '@Context()');
  return (holder, key, index) => {
    methodRecord(holder, memberName('Context', holder, key)).contexts.push(index);
  };
}
