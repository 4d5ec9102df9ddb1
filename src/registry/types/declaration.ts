import type { TypeMetadata } from 'class-transformer';
import type { Class } from '../../../decorators/options';
import { type FieldRecord, shared } from '../../../decorators/records';
import type { JsonSchema } from '../../core/tool-info';
import type { Transform } from '../../metadata/class-transformer';
import type { ValueType } from '../../schema/model';
import type { Validators } from '../../schema/validators/read-validators';
import { type Hint, hints } from '../hints';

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
  /** It describes a result, so nothing is read by it. */
  isOutgoing?: boolean;
  groups?: readonly string[];
  /** The property's value in a new instance, and whether that is the same in every run. */
  initial?: { value: unknown; instance: object; constant: boolean };
}

/**
 * What an API's documentation, such as Swagger's, says of a DTO's property. Unlike a hint, it does
 * not let the model set the property, and it gives way to the validators and the compiler.
 */
export interface PropertyDocs {
  description?: string;
  /** Stands in for `design:type` where the compiler emitted none. `Array` marks a list. */
  designType?: unknown;
  /** The type of the value or, for a list, of its items. */
  itemType?: (typeOfClass: (type: Class) => ValueType) => ValueType | undefined;
  optional?: boolean;
  nullable?: boolean;
  /** It is not meant to be sent. */
  readOnly?: boolean;
  /** A decorator says that it is part of a response. */
  isPublished?: boolean;
  /** Bounds, `enum`, `default` and `examples`, none of which the application enforces. */
  keywords?: JsonSchema;
}

/** Gives the documentation of a class's own and inherited properties, by property name. */
type DocsSource = (dto: Class) => ReadonlyMap<string, PropertyDocs>;

const sources = shared('documentation.1', () => new Set<DocsSource>());

/** Where two sources document a property, the later one wins. */
export function documentFields(source: DocsSource): void {
  if (sources.has(source)) return;
  sources.add(source);
  hints.revision++;
}

export function docsOf(dto: Class): Map<string, PropertyDocs> {
  const merged = new Map<string, PropertyDocs>();
  for (const [key, docs] of [...sources].flatMap((source) => [...source(dto)])) {
    const stated = Object.entries(docs).filter(([, value]) => value !== undefined);
    merged.set(key, { ...merged.get(key), ...Object.fromEntries(stated) });
  }
  return merged;
}

/** What becomes of a DTO's properties that have no validator, and that nothing else declares. */
export interface UnvalidatedPolicy {
  /** Whether the model may set them. */
  readonly admits: boolean;
  /** Whether it may set those whose type a hint gives. */
  readonly admitsHinted?: boolean;
  /** Is told of those that the model may not set. */
  readonly onOmitted?: (dto: Class, keys: readonly string[]) => void;
}

export const OMIT_UNVALIDATED: UnvalidatedPolicy = { admits: false };
