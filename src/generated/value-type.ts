import type { Class } from '../../decorators/options';
import { ToolDefinitionError } from '../core/errors';
import {
  type Field,
  type ObjectType,
  plainObjectType,
  tagValueOf,
  type ValueType,
} from '../schema/model';
import type { Declarations, TypeDeclaration } from './declarations';

type TypeOfClass = (type: Class) => ValueType;

export type TypeBuilder = (declared: TypeDeclaration, typeOfClass: TypeOfClass) => ValueType;

/** Turns the generated file's types into the type model. */
export function typeBuilder(
  interfaces: Declarations['interfaces'],
  classes: ClassTable,
): TypeBuilder {
  return (root, typeOfClass) => {
    // Object types are built anew for each value, since `typeOfClass` differs by validation groups.
    const objects = new Map<string, ObjectType>();

    function build(declared: TypeDeclaration): ValueType {
      if (typeof declared === 'string') return { kind: declared };
      if ('enum' in declared) return { kind: 'enum', values: declared.enum };
      if ('nullable' in declared) return { kind: 'nullable', type: build(declared.nullable) };
      if ('array' in declared) return { kind: 'array', items: build(declared.array) };
      if ('set' in declared) return { kind: 'set', items: build(declared.set) };
      if ('record' in declared) return { kind: 'record', items: build(declared.record) };
      if ('map' in declared) return { kind: 'map', items: build(declared.map) };
      if ('union' in declared) return { kind: 'union', options: declared.union.map(buildOption) };
      if ('class' in declared) return typeOfClass(classes.get(declared.class));
      if ('interface' in declared) {
        return objects.get(declared.interface) ?? buildObject(declared.interface);
      }
      const { tuple, minItems, rest } = declared;
      return { kind: 'tuple', items: tuple.map(build), minItems, rest: rest && build(rest) };
    }

    function buildOption(declared: TypeDeclaration): ValueType {
      const type = build(declared);
      const isClass = typeof declared === 'object' && 'class' in declared;
      return isClass && type.kind === 'object' ? withRequiredTag(type) : type;
    }

    function buildObject(name: string): ObjectType {
      const properties = interfaces[name];
      if (!properties) {
        throw new ToolDefinitionError(
          `The generated file lacks ${name}. Run "toolbind extract" again.`,
        );
      }
      const type = plainObjectType(name);
      objects.set(name, type);
      type.fields = properties.map((property) => ({
        name: property.name,
        key: property.name,
        type: build(property.type),
        required: !property.optional,
        description: property.description,
      }));
      return type;
    }

    return build(root);
  };
}

const asOption = new WeakMap<ObjectType, ObjectType>();

/** Makes `readonly kind = 'card'` required. Elsewhere it is a default, but in a union it picks the class. */
function withRequiredTag(type: ObjectType): ObjectType {
  const required = (field: Field): Field =>
    tagValueOf(field) !== undefined && field.shownDefault !== undefined
      ? { ...field, required: true, shownDefault: undefined }
      : field;
  const option = asOption.get(type) ?? {
    ...type,
    // A getter, since a class that contains the union has no fields yet.
    get fields() {
      return type.fields.map(required);
    },
  };
  asOption.set(type, option);
  return option;
}

/** The generated file's classes. In an import cycle, some are not loaded yet. */
export class ClassTable {
  private readonly waiting: Map<string, () => Class>;
  private readonly loaded = new Map<string, Class>();
  private readonly names = new Map<Class, string>();

  constructor(classes: Declarations['classes']) {
    this.waiting = new Map(Object.entries(classes));
  }

  find(name: string): Class | undefined {
    this.catchUp();
    return this.loaded.get(name);
  }

  get(name: string): Class {
    const type = this.find(name);
    if (type) return type;
    throw new ToolDefinitionError(
      `The generated file names the class ${name}, which is not loaded. Run "toolbind extract" ` +
        'again or, in an import cycle, build the Dispatcher after that class is defined.',
    );
  }

  nameOf(type: Class): string | undefined {
    this.catchUp();
    return this.names.get(type);
  }

  private catchUp(): void {
    for (const [name, reference] of this.waiting) {
      const type = ifInitialised(reference);
      if (!type) continue;
      this.waiting.delete(name);
      this.loaded.set(name, type);
      this.names.set(type, name);
    }
  }
}

/** The class, or nothing while its import is not ready. In an ES module, reading it then throws. */
function ifInitialised(reference: () => Class | undefined): Class | undefined {
  try {
    return reference();
  } catch {
    return undefined;
  }
}
