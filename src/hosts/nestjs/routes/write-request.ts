import { types } from 'node:util';
import { Refusal } from '../../../core/errors';
import { type Address, PATH_PARAMETER } from './address';
import type { Place, RouteParameter } from './route-parameters';

type Arguments = Record<string, unknown>;

/** Puts a call's arguments in their places. Throws a `Refusal` for one that would not arrive as it is. */
export function writeRequest(
  address: Address,
  parameters: readonly RouteParameter[],
  args: Arguments,
): { path: string; body: string | undefined } {
  const at = (place: Place) => parameters.filter((parameter) => parameter.place === place);
  const valueOf = ({ field: { name } }: RouteParameter) =>
    Object.hasOwn(args, name) ? args[name] : undefined;

  const path = address.path.replace(PATH_PARAMETER, (_match, name) => {
    const parameter = at('path').find(({ sentAs }) => sentAs === name)!;
    const segment = encode(valueOf(parameter), parameter);
    if (/^\.{0,2}$/.test(segment)) throw invalid(parameter, 'it cannot be empty, "." or ".."');
    return segment;
  });
  const query = at('query').flatMap((parameter) => pairsOf(valueOf(parameter), parameter));

  const whole = at('body').find(({ sentAs }) => sentAs === undefined);
  const members = at('body').map((parameter) => [parameter.sentAs, valueOf(parameter)]);
  const body: unknown = whole ? valueOf(whole) : Object.fromEntries(members);
  return {
    path: query.length > 0 ? `${path}?${query.join('&')}` : path,
    body: members.length > 0 ? JSON.stringify(body, withBigInts) : undefined,
  };
}

function pairsOf(value: unknown, parameter: RouteParameter): string[] {
  if (value === undefined || value === null) return [];
  const { sentAs, separator } = parameter;
  const items: unknown[] = [value].flat();
  // A route would take it for "no filter", and might act on everything.
  if (items.length === 0) throw invalid(parameter, 'it cannot be an empty list. Leave it out');
  if (separator && items.some((item) => String(item).includes(separator))) {
    throw invalid(parameter, `an item cannot contain "${separator}"`);
  }
  return items.map((item) => `${encodeURIComponent(sentAs!)}=${encode(item, parameter)}`);
}

function encode(value: unknown, parameter: RouteParameter): string {
  if (types.isDate(value)) return encodeURIComponent(value.toISOString());
  if (typeof value === 'object') throw invalid(parameter, 'expected text, a number or a boolean');
  const text = `${value as string}`;
  if (!text.isWellFormed()) throw invalid(parameter, 'it is not valid Unicode');
  return encodeURIComponent(text);
}

const withBigInts = (_key: string, value: unknown) =>
  typeof value === 'bigint' ? String(value) : value;

const invalid = ({ field }: RouteParameter, problem: string) =>
  new Refusal('invalid_arguments', `${field.name}: ${problem}.`);
