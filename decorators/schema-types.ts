import type { StandardSchemaV1 } from '@standard-schema/spec';

/** The arguments that a tool gets from this `input`. A JSON Schema tells the compiler nothing. */
export type InputOf<Input> = Input extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Input>
  : Input extends abstract new (...args: never) => infer Dto
    ? Dto
    : Record<string, unknown>;

/** The value that has passed this `output`, which `toModel` gets. */
export type OutputOf<Output> = Output extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Output>
  : Output extends abstract new (...args: never) => infer Dto
    ? Dto
    : Output extends readonly (infer Item)[]
      ? OutputOf<Item>[]
      : unknown;

/** What a tool with this `output` may return: the value or an Error, now or later. */
export type ReturnOf<
  Output,
  Value = WrittenAs<
    Output extends StandardSchemaV1 ? StandardSchemaV1.InferInput<Output> : OutputOf<Output>
  >,
> = Value | Error | PromiseLike<Value | Error> | { subscribe: unknown };

/**
 * A value whose JSON is a `T`, as that of a Date is a string. Literals are left to the check at run
 * time, since the compiler widens those that a method returns.
 */
export type WrittenAs<T> =
  | { toJSON(): T }
  | (T extends string
      ? string | bigint
      : T extends number
        ? number
        : T extends boolean
          ? boolean
          : T extends object
            ? { readonly [Key in keyof T]: WrittenAs<T[Key]> }
            : T);
