import { isRecord } from '../../core/json-schema';
import { tryParseJson } from '../try-parse-json';
import { FORM_KINDS, type FormKind } from './forms';

/**
 * What a client sends back with its response to a form. It is not signed, because it grants
 * nothing: the journal has the caller, the call and what was shown, under the random `token`.
 * `kind`, `key` and `step` only say how to read the response, which the dispatcher then checks.
 */
export interface RequestState {
  token: string;
  kind: FormKind;
  key: string;
  step?: string;
}

const VERSION = 1;
const UUID = /^[0-9a-f-]{36}$/;

export function encodeState({ token, kind, key, step }: RequestState): string {
  const state = { version: VERSION, token, kind, key, step };
  return Buffer.from(JSON.stringify(state)).toString('base64url');
}

/** Nothing for text that `encodeState` would not have written. */
export function decodeState(text: unknown): RequestState | undefined {
  if (typeof text !== 'string') return undefined;
  const state = tryParseJson(Buffer.from(text, 'base64url').toString());
  return isState(state) && encodeState(state) === text ? state : undefined;
}

function isState(value: unknown): value is RequestState {
  if (!isRecord(value)) return false;
  const { token, kind, key, step = '' } = value;
  if (typeof step !== 'string') return false;
  const isKind = FORM_KINDS.some((known) => known === kind);
  return isKind && typeof key === 'string' && typeof token === 'string' && UUID.test(token);
}
