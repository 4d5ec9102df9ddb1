import type { Class } from '../../decorators/options';
import type { JsonSchema } from '../core/tool-info';

/** The newest version of the generated file that this package reads. */
export const VERSION = 3;

/** What `toolbind extract` found in a project. Users commit it, so its shape is versioned. */
export interface Declarations {
  version: number;
  /** Each class is behind a function, since its module may be the one that imports the generated file. */
  classes: Record<string, () => Class>;
  tools: ToolDeclaration[];
  /**
   * By class, the public properties that it declares or inherits. From version 3 on, a route may
   * let a model set those that have no validator.
   */
  dtos: Record<string, PropertyDeclaration[]>;
  /** Interfaces and other object types that leave no trace at run time. */
  interfaces: Record<string, TypedDeclaration[]>;
}

export interface ToolDeclaration {
  class: string;
  method: string;
  static?: boolean;
  description?: string;
  parameters: ParameterDeclaration[];
  /** The JSON of the method's return type. Version 1 lacks it, and is otherwise the same. */
  returns?: JsonSchema;
}

/** A parameter or a property. It has no type where that is left to its decorators. */
interface ValueDeclaration {
  name: string;
  type?: TypeDeclaration;
  optional?: boolean;
  default?: unknown;
  description?: string;
}

export interface TypedDeclaration extends ValueDeclaration {
  type: TypeDeclaration;
}

export interface PropertyDeclaration extends ValueDeclaration {
  /** It starts with the only value that it can have, so it is safe to set without a validator. */
  tag?: boolean;
}

export interface ParameterDeclaration extends ValueDeclaration {
  /** The argument is the `ToolContext`. */
  context?: boolean;
  /** What the method's comment says about the argument's properties. */
  properties?: Record<string, string>;
}

export type TypeDeclaration =
  | 'any'
  | 'string'
  | 'number'
  | 'boolean'
  | 'bigint'
  | 'date'
  | { enum: (string | number | boolean)[] }
  | { nullable: TypeDeclaration }
  | { array: TypeDeclaration }
  | { set: TypeDeclaration }
  | { record: TypeDeclaration }
  | { map: TypeDeclaration }
  | { tuple: TypeDeclaration[]; minItems: number; rest?: TypeDeclaration }
  | { union: TypeDeclaration[] }
  | { interface: string }
  | { class: string };
