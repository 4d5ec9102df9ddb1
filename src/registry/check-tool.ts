import type { ToolOptions } from '../../decorators/options';
import { ToolDefinitionError } from '../core/errors';
import { quote } from '../core/excerpt';
import type { ToolInfo } from '../core/tool-info';
import { checkOptions } from './check-options';
import { warnOfWeakDescription } from './warnings';

const VALID_NAME = /^[A-Za-z_][A-Za-z0-9_-]{0,63}$/;
const SHORTEST_DESCRIPTION = 10;
/** Node runs a timer with a longer delay at once. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

export const hasWeakDescription = ({ description }: ToolInfo) =>
  (description ?? '').trim().length < SHORTEST_DESCRIPTION;

export const isTimeout = (ms: number) => ms === Infinity || (ms > 0 && ms <= LONGEST_TIMEOUT);

export const TIMEOUT_RULE = `timeoutMs must be from 1 to ${LONGEST_TIMEOUT}, or Infinity.`;

/** Throws for what no provider would take, and warns once about a weak description. */
export function checkTool(
  info: ToolInfo,
  origin: string,
  { timeoutMs, approval = false }: ToolOptions<never>,
): void {
  const fail = (problem: string) => new ToolDefinitionError(`${origin}: ${problem}`);
  if (!VALID_NAME.test(info.name)) {
    const valid = info.name
      .replace(/[^\w-]/g, '_')
      .replace(/^(?![A-Za-z_])/, '_')
      .slice(0, 64);
    throw fail(
      `providers refuse the name ${quote(info.name, 80)}. Use up to 64 letters, digits, "_" ` +
        `and "-", starting with a letter or "_", such as "${valid}".`,
    );
  }
  if (info.parameters.type !== 'object') {
    throw fail(
      'the parameters must be a schema with "type": "object". Name the parameter, or add that.',
    );
  }
  if (timeoutMs !== undefined && !isTimeout(timeoutMs)) throw fail(TIMEOUT_RULE);
  if (!['boolean', 'function'].includes(typeof approval)) {
    throw fail('approval must be true, false or a function.');
  }
  if (!['string', 'undefined'].includes(typeof info.title)) throw fail('title must be text.');
  checkOptions('hints', info.hints ?? {}, origin);
  if (hasWeakDescription(info)) warnOfWeakDescription(origin, info.name);
}
