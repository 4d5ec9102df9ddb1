import {
  type ElicitRequestFormParams,
  type inputResponse,
  type PrimitiveSchemaDefinition,
  specTypeSchemas,
} from '@modelcontextprotocol/server';
import type { Decision } from '../../core/pause';
import type { JsonSchema } from '../../core/tool-info';
import type { ToolResult } from '../../core/tool-result';
import { isRecord, propertiesOf } from '../../json/json-schema';
import { tryParseJson } from '../../json/parse';
import { SchemaShape, valuesOf } from '../../json/schema-shape';
import { asEscapes } from '../../runtime/messages';
import { describeSchema } from '../../schema/describe';

/** What an accepted form means: a yes, an answer in all its fields, or an answer in its only one. */
const FORM_KINDS = ['approval', 'fields', 'value'] as const;
type FormKind = (typeof FORM_KINDS)[number];

/** A pause as a client shows it to its user. */
export interface Form {
  kind: FormKind;
  /** Its name in `inputRequests` and `inputResponses`. */
  key: string;
  params: ElicitRequestFormParams;
  /** The id of the call that waits, if it is inside the client's own, as in a script. */
  step?: string;
}

type FormResponse = ReturnType<typeof inputResponse>;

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
      ...(approval.reason ? [`Held because: ${legible(approval.reason)}`] : []),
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

/** A value as JSON with nothing invisible in it. It is never shortened, since a yes covers all of it. */
function legible(value: unknown): string {
  return JSON.stringify(value ?? {}, null, 2).replace(INVISIBLE, asEscapes);
}

type FormSchema = ElicitRequestFormParams['requestedSchema'];

/** The one field of a form whose answer is not an object. */
const ONLY_FIELD = 'answer';

const FORM_FORMATS: unknown[] = ['email', 'uri', 'date', 'date-time'];

/** Whether the answer to this schema is the whole form, and not its `ONLY_FIELD`. */
function isWholeForm(schema: JsonSchema): boolean {
  return SchemaShape.of(schema).types?.has('object') === true;
}

/**
 * An answer's schema as one of MCP's flat forms, or nothing if a required value fits no field.
 * Rules that a form cannot state are left out. The dispatcher still enforces them.
 */
export function formSchema(schema: JsonSchema): FormSchema | undefined {
  const [object, ...alternatives] = isWholeForm(schema)
    ? SchemaShape.of(schema).allowing('object')
    : [{ properties: { [ONLY_FIELD]: schema }, required: [ONLY_FIELD] }];
  if (!object || alternatives.length > 0) return undefined;

  const fields = Object.entries(propertiesOf(object)).flatMap(([key, property]) => {
    const field = isRecord(property) && fieldOf(property, schema);
    return field ? [[key, field] as const] : [];
  });
  const properties = Object.fromEntries(fields);
  const required = (object.required ?? []) as string[];
  const isComplete = required.every((key) => Object.hasOwn(properties, key));
  return isComplete ? { type: 'object', properties, required } : undefined;
}

function fieldOf(schema: JsonSchema, root: JsonSchema): PrimitiveSchemaDefinition | undefined {
  // Choices and lists are first tried as written, since simplifying them would lose their titles.
  const asWritten = 'oneOf' in schema || schema.type === 'array' ? asField(schema) : undefined;
  const simple = asWritten ? undefined : simplified(schema, root);
  return asWritten ?? (simple && asField(simple));
}

/** The schema with one type, and without references, `null` or a format that forms lack. */
function simplified(schema: JsonSchema, root: JsonSchema): JsonSchema | undefined {
  const shape = SchemaShape.of(schema, root);
  const [type, ...otherTypes] = [...(shape.types ?? [])].filter((each) => each !== 'null');
  if (!type || otherTypes.length > 0) return undefined;

  const branches = shape.allowing(type);
  const { title, description, default: initial } = { ...branches[0], ...schema };
  const field: JsonSchema = {
    ...(branches.length === 1 && branches[0]),
    type,
    title,
    description,
    default: initial ?? undefined,
  };
  if (!FORM_FORMATS.includes(field.format)) delete field.format;
  if (type === 'array' && isRecord(field.items)) field.items = simplified(field.items, root);
  if (branches.every(valuesOf)) {
    const choices = branches.flatMap(valuesOf).filter((choice) => choice !== null);
    // Only text can be picked from a list, so other choices are told in words.
    if (type === 'string') field.enum = choices;
    else field.description ??= describeSchema({ enum: choices });
  }
  return field;
}

/** The SDK's own definition of a field, which also drops the keywords that it does not know. */
function asField(schema: JsonSchema): PrimitiveSchemaDefinition | undefined {
  const checked = specTypeSchemas.PrimitiveSchemaDefinition['~standard'].validate(schema);
  return checked.issues ? undefined : checked.value;
}

/**
 * What a client sends back with its response to a form. It is not signed, because it grants
 * nothing: the journal has the caller, the call and what was shown, under the random `token`.
 * `kind`, `key` and `step` only say how to read the response, which the dispatcher then checks.
 */
interface RequestState {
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

/** Reads a `requestState`. Gives nothing for text that `encodeState` would not have written. */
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
