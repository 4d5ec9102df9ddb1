import { excerpt } from '../../../core/excerpt';
import { Refusal } from '../../../core/refusal';
import { messageIn } from '../outcomes';
import type { HttpResponse } from './exchange';

/** The value of a 2xx response. Throws what the model is to read of any other. */
export function readResponse(response: HttpResponse, hasRun: boolean): unknown {
  const { status, body } = response;
  if (status >= 500) {
    const cause = new Error(`The route answered ${status}: ${excerpt(body.toString(), 1000)}`);
    throw new Refusal('internal_error', 'The tool failed with an internal error.', { cause });
  }
  if (status >= 400) {
    const code = status === 401 || status === 403 ? 'denied' : 'tool_error';
    throw new Refusal(code, messageIn(valueOf(response), status), { retryable: status === 429 });
  }
  if (status >= 300) {
    const upshot = hasRun ? 'The call ran' : 'The call did not run';
    throw new Refusal('tool_error', `${upshot}, and was answered with a redirect (${status}).`);
  }
  return valueOf(response);
}

function valueOf({ headers, body }: HttpResponse): unknown {
  if (body.length === 0) return undefined;
  const type = headers['content-type'] ?? 'text/plain';
  if (/^[^;]*[/+]json\s*(;|$)/i.test(type)) return JSON.parse(body.toString());
  if (/^text\/|^[^;]*[/+]xml\s*(;|$)/i.test(type)) return body.toString();
  return `The answer is ${body.length} bytes of ${type}, which cannot be shown.`;
}
