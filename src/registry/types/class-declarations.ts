import type { Class } from '../../../decorators/options';
import { type FieldRecord, records } from '../../../decorators/records';
import {
  type Direction,
  exposureOf,
  type Target,
  transformedKeysOf,
  transformOf,
  typeDecoratorOf,
} from '../../metadata/class-transformer';
import { metadataOf } from '../../metadata/class-validator';
import { lineageOf } from '../../runtime/classes';
import { readValidators } from '../../schema/validators/read-validators';
import { checkOptions } from '../check-tool';
import { type Hint, hints } from '../hints';
import { type Declaration, docsOf, type Site } from './declaration';

/** What decorators, hints and documentation say of a DTO's properties, going in or coming out. */
export function classDeclarations(
  dto: Class,
  direction: Direction,
  groups: readonly string[] = [],
) {
  const target = dto as Target;
  const lineage = lineageOf(dto);
  const validators = metadataOf(lineage, groups);
  const options = new Map<string, FieldRecord>();
  for (const { prototype } of lineage) {
    records.fields.get(prototype)?.forEach((field, key) => options.set(key, field));
  }
  const hinted = hintsOf(lineage, groups);
  const documented = docsOf(dto);
  const exposure = exposureOf(target, direction, groups);
  const keys = new Set<string>();
  const unvalidated: string[] = [];
  hinted.forEach((hint, key) => (hint.unvalidated ? unvalidated.push(key) : keys.add(key)));
  // With groups, a property whose validators are all outside them is not meant to be sent.
  const transformed = groups.length === 0 ? transformedKeysOf(lineage) : [];
  for (const source of [validators.keys(), options.keys(), exposure.exposed, transformed]) {
    for (const key of source) keys.add(key);
  }
  const validatorsOf = (key: string) => readValidators(validators.get(key) ?? []);

  /** The caller sets `designType`, whose source differs with the direction. */
  function declarationOf(key: string, site: Site): Declaration {
    const where = `${site.where}, ${dto.name}.${key}`;
    if (options.has(key)) {
      const { description, ...stated } = options.get(key)!;
      checkOptions('@Field', stated, where);
    }
    return {
      decorator: site.decorator,
      typeOfClass: site.typeOfClass,
      where,
      name: exposure.nameOf(key),
      key,
      options: options.get(key) ?? {},
      hint: hinted.get(key) ?? {},
      docs: documented.get(key),
      designType: undefined,
      validators: validatorsOf(key),
      typeDecorator: typeDecoratorOf(target, key),
      transform: transformOf(target, key, direction, groups),
    };
  }

  return { keys, unvalidated, exposure, documented, validatorsOf, declarationOf };
}

function hintsOf(lineage: readonly Class[], groups: readonly string[]): Map<string, Hint> {
  const merged = new Map<string, Hint>();
  for (const type of lineage) {
    for (const source of hints.fieldSources) {
      for (const [key, hint] of source(type, groups, lineage.at(-1)!) ?? [])
        merged.set(key, { ...merged.get(key), ...hint });
    }
  }
  return merged;
}
