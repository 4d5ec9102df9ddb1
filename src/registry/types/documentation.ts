import type { Class } from '../../../decorators/options';
import { shared } from '../../../decorators/records';
import type { JsonSchema } from '../../core/json-schema';
import type { ValueType } from '../../schema/model';
import { hints } from '../hints';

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
