import type { FieldOptions } from './options';
import { memberName } from './placement';
import { membersOf, records } from './records';

/** Describes a DTO's property to the model, and says what its validators do not. */
export function Field(description: string, options?: FieldOptions): PropertyDecorator {
  return (holder, key) => {
    const name = memberName('Field', holder, key);
    membersOf(records.fields, holder).set(name, { ...options, description });
  };
}
