import { STATUS_CODES } from 'node:http';
import { HttpException } from '@nestjs/common';
import { isRecord } from '../../../json/json-schema';
import { exactNumber } from '../../../json/parse';
import type { HttpResponse } from './exchange';
import { withoutHiddenFields } from './hidden-fields';

/** A response's JSON or text. Other content is only named. */
export function bodyOf({ headers, body }: HttpResponse): unknown {
  if (body.length === 0) return undefined;
  const type = headers['content-type'] ?? 'text/plain';
  if (/^[^;]*[/+]json\s*(;|$)/i.test(type)) return parseExactly(body.toString());
  if (/^text\/|^[^;]*[/+](xml|x-ndjson)\s*(;|$)/i.test(type)) return body.toString();
  return `The answer is ${body.length} bytes of ${type}, which cannot be shown.`;
}

const STRING_OR_LONG_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]{15,}/g;

/**
 * A number that a double would round becomes a string of its digits, as a bigint does in a result.
 */
function parseExactly(text: string): unknown {
  const isExact = (literal: string) =>
    /^-?\d+$/.test(literal) ? Number.isSafeInteger(+literal) : exactNumber(literal) !== undefined;
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    // Broken JSON is passed on as text, which is better than an error once the route has run.
    return text;
  }
  if (!/[\d.]{16}/.test(text)) return value;
  return JSON.parse(
    text.replace(STRING_OR_LONG_NUMBER, (token) =>
      token[0] === '"' || isExact(token) ? token : `"${token}"`,
    ),
  );
}

/** The headers that say how much more there is, or where to find what was made. */
const PART_OF_THE_ANSWER =
  /^(link|location|content-range)$|^(x-)?(wp-)?(total\w*|pages?|per-page|paging|pagination|next|prev(ious)?|cursor|has-(more|next)|continuation|(result-)?count)(-|$)/;

/**
 * A successful response as the model is to read it: its body, with the headers that belong to it.
 */
export function answerOf(response: HttpResponse): unknown {
  const body = bodyOf(response);
  const facts = Object.entries(response.headers).filter(([name]) => PART_OF_THE_ANSWER.test(name));
  if (facts.length > 0) return { headers: Object.fromEntries(facts), body };
  return body === undefined ? 'The call succeeded, and its answer is empty.' : body;
}

/**
 * What a 4xx response tells a client. No serializer sees an exception, so this leaves out the hidden
 * fields of an entity in the one that was `thrown`, or the whole body if it cannot be sure.
 */
export function complaintOf(response: HttpResponse, thrown?: unknown): string {
  const source = thrown instanceof HttpException ? thrown.getResponse() : undefined;
  try {
    return messageIn(withoutHiddenFields(bodyOf(response), source, []), response.status);
  } catch {
    return messageIn(undefined, response.status);
  }
}

/** Whether a later attempt may get another status. Any other 4xx is about rights or arguments. */
export const isAboutAttempt = (status: number) =>
  status < 400 || status >= 500 || [401, 408, 429].includes(status);

/** Whether an exception is one that Nest answers with a 4xx. */
export const isClientError = (error: unknown): error is HttpException =>
  error instanceof HttpException && error.getStatus() >= 400 && error.getStatus() < 500;

/**
 * An exception's body as Nest would send it. An `Error` that was given as the body has no message.
 */
export const jsonBodyOf = (error: HttpException): unknown =>
  JSON.parse(JSON.stringify(error.getResponse()));

/** What a 4xx exception would have told an HTTP client. Nothing for any other exception. */
export const readableError = (error: unknown) =>
  isClientError(error) ? messageIn(jsonBodyOf(error), error.getStatus()) : undefined;

/** What exception filters add about the request or the server, and no caller can act on. */
const ABOUT_THE_EXCHANGE = /^(statusCode|timestamp|path|url|method|stack|stacktrace|trace)$/i;

/** The message of an error's body, and then whatever else it says, such as a list of `errors`. */
export function messageIn(body: unknown, status: number): string {
  const { message, ...rest } = isRecord(body) ? body : { message: body };
  const lines = [message ?? []].flat();
  const isText = lines.every((line) => typeof line === 'string');
  const repeatsStatus = (value: unknown) => value === status || value === STATUS_CODES[status];
  const details = Object.entries(isText ? rest : { message, ...rest }).filter(
    ([key, value]) => !ABOUT_THE_EXCHANGE.test(key) && !repeatsStatus(value),
  );
  const said = [
    ...(isText ? lines : []),
    ...(details.length > 0 ? [JSON.stringify(Object.fromEntries(details))] : []),
  ];
  return said.join('\n') || `Refused with status ${status}.`;
}
