import { Refusal } from '../../core/errors';
import type { Decision } from '../../core/pause';
import { isRecord } from '../../json/json-schema';

/** Whether each form of decision is text, or may be anything. */
const FORMS: Record<string, 'text' | 'any' | undefined> = {
  deny: 'text',
  error: 'text',
  arguments: 'any',
  answer: 'any',
  result: 'any',
};

/** Decisions often come straight from a request's body, so their shape is checked. */
export function isDecision(value: unknown): value is Decision {
  if (!isRecord(value)) return typeof value === 'boolean';
  const [key = '', ...others] = Object.keys(value);
  if (others.length > 0 || !Object.hasOwn(FORMS, key)) return false;
  return FORMS[key] === 'any' || typeof value[key] === 'string';
}

/** The reason of a denial, which may be empty. Nothing for any other decision. */
export function denialOf(decision: Decision | undefined): string | undefined {
  if (decision === false) return '';
  return typeof decision === 'object' && 'deny' in decision ? decision.deny : undefined;
}

export function denied(reason: string): Refusal {
  const why = reason.trim() && ` The reason given: ${reason.trim()}`;
  return new Refusal('denied', `The call was denied and did not run.${why}`);
}

/** A decision that cannot be taken. Its message is for the person who sent it. */
export class InvalidDecision extends Error {}
