import {
  type ElicitRequestFormParams,
  type PrimitiveSchemaDefinition,
  specTypeSchemas,
} from '@modelcontextprotocol/server';
import { isRecord, type JsonSchema, propertiesOf } from '../../core/json-schema';
import { SchemaShape, valuesOf } from '../../core/schema-shape';
import { describeSchema } from '../../schema/describe-schema';

export type FormSchema = ElicitRequestFormParams['requestedSchema'];

/** The one field of a form whose answer is not an object. */
export const ONLY_FIELD = 'answer';

const FORM_FORMATS: unknown[] = ['email', 'uri', 'date', 'date-time'];

/** Whether the answer to this schema is the whole form, and not its `ONLY_FIELD`. */
export function isWholeForm(schema: JsonSchema): boolean {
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
  // As it stands if it can be, since titled choices do not survive being seen through.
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
