import { HttpException } from '@nestjs/common';
import { isRecord } from '../../core/json-schema';

interface Observable {
  subscribe: unknown;
  forEach(next: (value: unknown) => void): Promise<void>;
}

/** Nest lets a handler or a guard answer with a value, a promise or an Observable. */
export async function lastValueOf(outcome: unknown): Promise<unknown> {
  const value: unknown = await outcome;
  if (!isObservable(value)) return value;
  let last: unknown;
  await value.forEach((item) => (last = item));
  return last;
}

function isObservable(value: unknown): value is Observable {
  const { subscribe, forEach } = Object(value) as Record<string, unknown>;
  return typeof subscribe === 'function' && typeof forEach === 'function';
}

/** What a 4xx exception would have told an HTTP client. Nothing for any other exception. */
export function readableError(error: unknown): string | undefined {
  if (!(error instanceof HttpException)) return undefined;
  const status: number = error.getStatus();
  if (status < 400 || status >= 500) return undefined;
  // As it would be sent, which leaves out the message of an Error that was given as the body.
  const body: unknown = JSON.parse(JSON.stringify(error.getResponse()));
  if (isRecord(body) && Object.keys(body).length === 0) return `Refused with status ${status}.`;
  const said: unknown[] = [isRecord(body) ? body.message : body].flat();
  return said.every((line) => typeof line === 'string') ? said.join('\n') : JSON.stringify(body);
}
