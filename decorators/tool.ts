import type { ToolContext } from '../src/core/tool-context';
import type { InputToolOptions, ToolOptions } from './options';
import { assertLegacy, assertUsage, isStandardContext, memberName } from './placement';
import { methodRecord, type ToolRecord } from './records';
import type { InputOf, ReturnOf } from './schema-types';
import { standardRecord } from './standard';

/** A legacy or standard decorator that compiles only on a method of this type. */
export interface ToolDecorator<Method> {
  <Actual extends Method>(
    holder: object,
    key: string,
    descriptor: TypedPropertyDescriptor<Actual>,
  ): void;
  (method: Method, context: { kind: 'method'; private: false }): void;
}

/** Makes a tool of a method that takes `(input, context)`. It needs no compiler metadata. */
export function Tool<Input extends object, Output extends object = object>(
  options: InputToolOptions<Input, Output>,
): ToolDecorator<(input: InputOf<Input>, context: ToolContext<never>) => ReturnOf<Output>>;
/** Makes a method a tool. Give it a description, or options. */
export function Tool<Args = Record<string, unknown>, Output extends object = object>(
  declaration?: string | (ToolOptions<Args, Output> & { input?: never }),
): MethodDecorator;
export function Tool(...given: [(string | object)?]) {
  assertUsage(given, 1, "@Tool('What it does.') or @Tool({ description, … })");
  const [declaration] = given;
  const options: ToolRecord =
    typeof declaration === 'string' ? { description: declaration } : { ...declaration };
  return (holder: unknown, key: unknown) => {
    if (!('input' in options)) assertLegacy('Tool', key, 'Or give the tool an "input".');
    const record = isStandardContext(key)
      ? standardRecord('Tool', key)
      : methodRecord(holder as object, memberName('Tool', holder as object, key));
    record.tool = { ...options };
  };
}
