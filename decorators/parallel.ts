import { assertLegacy, assertUsage, memberName } from './placement';
import { methodRecord, records } from './records';

/** The tool is read-only and may run beside other parallel calls. On a class: all its tools. */
export function Parallel(): ClassDecorator & MethodDecorator;
export function Parallel(...given: unknown[]): ClassDecorator & MethodDecorator {
  assertUsage(given, 0, '@Parallel()');
  return (holder: object, key?: string | symbol) => {
    assertLegacy('Parallel', key);
    if (key === undefined) records.parallelClasses.add(holder);
    else methodRecord(holder, memberName('Parallel', holder, key)).parallel = true;
  };
}
