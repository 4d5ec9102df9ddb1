import type { ToolOptions } from './options';
import { assertUsage, memberName } from './placement';
import { methodRecord } from './records';

/** Makes a method a tool. Give it a description, or options. */
export function Tool<Args = Record<string, unknown>>(
  declaration?: string | ToolOptions<Args>,
): MethodDecorator;
export function Tool(...given: [(string | ToolOptions<never>)?]): MethodDecorator {
  assertUsage(given, 1, "@Tool('What it does.') or @Tool({ description, … })");
  const [declaration] = given;
  const options = typeof declaration === 'string' ? { description: declaration } : declaration;
  return (holder, key) => {
    methodRecord(holder, memberName('Tool', holder, key)).tool = { ...options };
  };
}
