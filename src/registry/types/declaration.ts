import type { TypeMetadata } from 'class-transformer';
import type { Class } from '../../../decorators/options';
import type { FieldRecord } from '../../../decorators/records';
import type { Transform } from '../../core/class-transformer';
import type { ValueType } from '../../schema/model';
import type { Validators } from '../../schema/validators/read-validators';
import type { Hint } from '../hints';
import type { PropertyDocs } from './documentation';

/** Where a value is declared, and how the classes that it names are read. */
export interface Site {
  /** For messages: `Orders.find, argument 2 ("tags")`. */
  where: string;
  decorator: '@Param' | '@Field';
  /** With a tag: the class as one option of a discriminated union. */
  typeOfClass: (type: Class, where: string, tag?: Tag) => ValueType;
}

export interface Tag {
  property: string;
  value: string;
  keep: boolean;
}

/** All that was said about one parameter or DTO property, by anyone. */
export interface Declaration extends Site {
  name: string;
  key: string;
  options: FieldRecord;
  hint: Hint;
  docs?: PropertyDocs;
  /** No decorator declares it, but the application lets the model set such properties. */
  admitted?: boolean;
  /** The compiler's `design:type`. */
  designType: unknown;
  validators: Validators;
  /** class-transformer's `@Type`. */
  typeDecorator?: TypeMetadata;
  transform?: Transform;
  exposed?: boolean;
  groups?: readonly string[];
  /** The property's value in a new instance, and whether that is the same in every run. */
  initial?: { value: unknown; instance: object; constant: boolean };
}
