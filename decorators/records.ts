import 'reflect-metadata';
import type { FieldOptions, ParamOptions, ToolOptions } from './options';

export interface FieldRecord extends FieldOptions {
  description?: string;
}

export interface ParamRecord extends ParamOptions, FieldRecord {
  index: number;
  name?: string;
}

export interface ToolRecord extends ToolOptions<never> {
  input?: object;
}

/** What the decorators on one method said. */
export interface MethodRecord {
  /** The prototype, or the class itself for a static method. */
  readonly holder: object;
  readonly key: string;
  /** The method's `length` before any decorator wrapped it. */
  readonly arity: number;
  /** The method before any decorator wrapped it, where other libraries may have left metadata. */
  readonly original: unknown;
  readonly params: ParamRecord[];
  readonly contexts: number[];
  tool?: ToolRecord;
  parallel?: true;
}

/** State that every copy of the package in the process shares. A new shape needs a new name. */
export function shared<State>(name: string, create: () => State): State {
  const scope = globalThis as unknown as Record<symbol, State | undefined>;
  return (scope[Symbol.for(`toolbind.${name}`)] ??= create());
}

export const records = shared('records.1', () => ({
  /** Every decorated method, in load order. */
  log: [] as MethodRecord[],
  methods: new WeakMap<object, Map<string, MethodRecord>>(),
  fields: new WeakMap<object, Map<string, FieldRecord>>(),
  parallelClasses: new WeakSet<object>(),
}));

/** The map that `store` has for `holder`, which is made if there is none. */
export function membersOf<T>(store: WeakMap<object, Map<string, T>>, holder: object) {
  const members = store.get(holder) ?? new Map<string, T>();
  store.set(holder, members);
  return members;
}

/** The record of a method, which its first decorator makes. */
export function methodRecord(holder: object, key: string): MethodRecord {
  const methods = membersOf(records.methods, holder);
  let record = methods.get(key);
  if (!record) {
    const method: unknown = Object.getOwnPropertyDescriptor(holder, key)?.value;
    const arity = typeof method === 'function' ? method.length : 0;
    record = { holder, key, arity, original: method, params: [], contexts: [] };
    methods.set(key, record);
    records.log.push(record);
  }
  return record;
}
