import { HttpException } from '@nestjs/common';
import { isRecord } from '../../core/json-schema';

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
