import type { ElicitRequestFormParams, inputResponse } from '@modelcontextprotocol/server';
import { asEscapes } from '../../core/excerpt';
import type { Decision } from '../../core/pause';
import type { ToolResult } from '../../core/tool-result';
import { type FormSchema, formSchema, isWholeForm, ONLY_FIELD } from './form-schema';

/** What an accepted form means: a yes, an answer in all its fields, or an answer in its only one. */
export const FORM_KINDS = ['approval', 'fields', 'value'] as const;
export type FormKind = (typeof FORM_KINDS)[number];

/** A pause as a client shows it to its user. */
export interface Form {
  kind: FormKind;
  /** Its name in `inputRequests` and `inputResponses`. */
  key: string;
  params: ElicitRequestFormParams;
  /** The id of the call that waits, if it is inside the client's own, as in a script. */
  step?: string;
}

export type FormResponse = ReturnType<typeof inputResponse>;

const NO_FIELDS: FormSchema = { type: 'object', properties: {} };

/** What `JSON.stringify` leaves in text, and could hide or reorder what an approver reads. */
const INVISIBLE = /[\u007f-\u009f\p{Cf}\p{Zl}\p{Zp}]/gu;

/** The form for a result that waits for the user. `label` is what the user knows the tool as. */
export function formOf(result: ToolResult, label: string): Form | undefined {
  if (result.status !== 'pending') return undefined;
  const { approval, question, problems } = result;
  if (approval) {
    const message = [
      `Allow ${approval.tool ?? label}? ${approval.description}`,
      `Arguments: ${legible(approval.arguments)}`,
      ...('preview' in approval ? [`Preview: ${legible(approval.preview)}`] : []),
    ].join('\n\n');
    const params = { mode: 'form', message, requestedSchema: NO_FIELDS } as const;
    return { kind: 'approval', key: 'approval', params, step: approval.id };
  }
  const requestedSchema = question && formSchema(question.schema);
  if (!requestedSchema) return undefined;
  const { schema, message } = question;
  return {
    kind: isWholeForm(schema) ? 'fields' : 'value',
    key: typeof schema.title === 'string' ? schema.title : 'question',
    step: question.id,
    params: {
      mode: 'form',
      message: problems ? `${message}\n\n${problems}` : message,
      requestedSchema,
    },
  };
}

/** What the user decided. Nothing if the response is not one to a form. */
export function decisionOf(kind: FormKind, response: FormResponse): Decision | undefined {
  if (response.kind !== 'elicit') return undefined;
  if (response.action === 'decline') return { deny: 'The user declined.' };
  if (response.action === 'cancel') return { deny: 'The user closed the form without deciding.' };
  if (kind === 'approval') return true;
  const { content = {} } = response;
  return { answer: kind === 'fields' ? content : content[ONLY_FIELD] };
}

/** Never shortened: a yes covers all of it. */
function legible(value: unknown): string {
  return JSON.stringify(value ?? {}, null, 2).replace(INVISIBLE, asEscapes);
}
