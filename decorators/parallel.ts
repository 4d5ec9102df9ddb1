import { assertUsage, isStandardContext, memberName } from './placement';
import { methodRecord, records } from './records';
import { standardRecord } from './standard';

/**
 * The tool is read-only and may run beside other parallel calls. On a class it marks all its tools,
 * but not those that a subclass adds.
 */
export function Parallel(): ((target: object, context: { kind: 'class' | 'method' }) => void) &
  ClassDecorator &
  MethodDecorator;
export function Parallel(...given: unknown[]) {
  assertUsage(given, 0, '@Parallel()');
  return (holder: object, key?: unknown) => {
    const isOnClass = isStandardContext(key) ? key.kind === 'class' : key === undefined;
    if (isOnClass) records.parallelClasses.add(holder);
    else if (isStandardContext(key)) standardRecord('Parallel', key).parallel = true;
    else methodRecord(holder, memberName('Parallel', holder, key)).parallel = true;
  };
}
