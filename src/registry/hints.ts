import type { Class } from '../../decorators/options';
import { shared } from '../../decorators/records';
import type { JsonSchema } from '../core/tool-info';
import type { ValueType } from '../schema/model';

/** What a source such as the generated file knows about a value. Decorators override it. */
export interface Hint {
  /** `typeOfClass` gives the model of a DTO or `fromString` class. */
  type?: (typeOfClass: (type: Class) => ValueType) => ValueType;
  description?: string;
  optional?: boolean;
  /** A default that the user's own code applies. It is only shown to the model. */
  default?: unknown;
  /** A property that lacks a validator, in a class that has some. The hint does not open it. */
  unvalidated?: boolean;
}

/** What a source knows about one method. */
export interface MethodHints {
  /** The doc comment. Its text on top is used where `@Tool` has no description. */
  description?: string;
  /** By position. An argument without `@Param` or `@Context` becomes a parameter of this name. */
  parameters: readonly (Hint & { name?: string })[];
  /** What the method returns, as JSON. It is only described, and nothing enforces it. */
  returns?: JsonSchema;
}

/** Gives hints for the properties that a class itself declares, by property name. */
export type FieldHintSource = (
  type: Class,
  groups: readonly string[],
  /** The class being read: `type`, or one that inherits from it. */
  dto: Class,
) => ReadonlyMap<string, Hint> | undefined;

/** Gives hints by method name. `holder` is the prototype, or the class for static methods. */
export type MethodHintSource = (holder: object) => ReadonlyMap<string, MethodHints>;

export const hints = shared('hints.1', () => {
  const methodSources = new Set<MethodHintSource>();
  return {
    methodSources,
    methods: {
      get: (holder: object) => new Map([...methodSources].flatMap((source) => [...source(holder)])),
    },
    fieldSources: new Set<FieldHintSource>(),
    /** Rises with each new hint, which outdates whatever was built without it. */
    revision: 0,
  };
});

/** A source is asked when a tool is built, so its classes may load after it. Later sources win. */
export function hintMethods(source: MethodHintSource): void {
  hints.methodSources.add(source);
  hints.revision++;
}

/** A property that has a hint counts as declared: the model may set it. Later sources win. */
export function hintFields(source: FieldHintSource): void {
  if (hints.fieldSources.has(source)) return;
  hints.fieldSources.add(source);
  hints.revision++;
}

/** `build`, run again only after hints have been added. */
export function untilHinted<T>(build: () => T): () => T {
  let built: T;
  let revision = -1;
  return () => {
    if (revision !== hints.revision) [built, revision] = [build(), hints.revision];
    return built;
  };
}
