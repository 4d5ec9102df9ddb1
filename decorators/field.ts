import type { FieldOptions } from './options';
import { assertUsage, memberName } from './placement';
import { membersOf, records } from './records';

/** Describes a DTO's property to the model, and says what its validators do not. The model may set it. */
export function Field(description: string, options?: FieldOptions): PropertyDecorator;
export function Field(...given: [string, FieldOptions?]): PropertyDecorator {
  const [description, options] = given;
  assertUsage(given, typeof description === 'string' ? 2 : 0, "@Field('What it is.', { … })");
  return (holder, key) => {
    const name = memberName('Field', holder, key);
    membersOf(records.fields, holder).set(name, { ...options, description });
  };
}
