import type { ParamOptions } from './options';
import { assertUsage, memberName } from './placement';
import { methodRecord } from './records';

/** This argument is one of the tool's parameters. */
export function Param(
  name: string,
  description?: string,
  options?: ParamOptions,
): ParameterDecorator;
/** This argument is one of the tool's parameters. */
export function Param(name: string, options: ParamOptions): ParameterDecorator;
/** This argument's properties are the tool's parameters, beside any that have a name. */
export function Param(
  options?: Pick<ParamOptions, 'type' | 'schema' | 'groups'>,
): ParameterDecorator;
export function Param(...parts: (string | ParamOptions | undefined)[]): ParameterDecorator {
  assertUsage(parts, 3, "@Param('name', 'What it is.', { … }) or @Param()");
  const [name, description] = parts.filter((part) => typeof part === 'string');
  const options = parts.find((part) => typeof part === 'object');
  return (holder, key, index) => {
    const { params } = methodRecord(holder, memberName('Param', holder, key));
    params.push({ ...options, index, name, description });
  };
}
