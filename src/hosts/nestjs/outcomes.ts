import { HttpException } from '@nestjs/common';
import { isRecord } from '../../json/json-schema';

/** What a 4xx exception would have told an HTTP client. Nothing for any other exception. */
export function readableError(error: unknown): string | undefined {
  if (!(error instanceof HttpException)) return undefined;
  const status: number = error.getStatus();
  if (status < 400 || status >= 500) return undefined;
  // As it would be sent, which leaves out the message of an Error that was given as the body.
  return messageIn(JSON.parse(JSON.stringify(error.getResponse())), status);
}

/** The words in the body of a 4xx response. */
export function messageIn(body: unknown, status: number): string {
  const isEmpty = body === undefined || (isRecord(body) && Object.keys(body).length === 0);
  if (isEmpty) return `Refused with status ${status}.`;
  const said: unknown[] = [isRecord(body) ? body.message : body].flat();
  return said.every((line) => typeof line === 'string') ? said.join('\n') : JSON.stringify(body);
}
