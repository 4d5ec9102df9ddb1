import { isThenable } from '../core/maybe-promise';

interface Observable {
  subscribe(observer: {
    next(value: unknown): void;
    error(error: unknown): void;
    complete(): void;
  }): unknown;
}

/**
 * What a method's return comes to: the value itself, or a native promise of it if the method gave
 * a thenable or an Observable. An Observable does its work only once it is subscribed to.
 */
export function finalValue(returned: unknown): unknown {
  if (isThenable(returned)) return Promise.resolve(returned).then(finalValue);
  return isObservable(returned) ? lastValueOf(returned).then(finalValue) : returned;
}

/** By the interop key, which is a string unless a polyfill has defined `Symbol.observable`. */
export function isObservable(value: unknown): value is Observable {
  if (typeof (value as Partial<Observable> | null | undefined)?.subscribe !== 'function')
    return false;
  const symbol = Reflect.get(Symbol, 'observable') as symbol | undefined;
  return (
    '@@observable' in (value as object) || (symbol !== undefined && symbol in (value as object))
  );
}

function lastValueOf(observable: Observable): Promise<unknown> {
  return new Promise((resolve, reject) => {
    let last: unknown;
    observable.subscribe({
      next: (value) => (last = value),
      error: reject,
      complete: () => resolve(last),
    });
  });
}
