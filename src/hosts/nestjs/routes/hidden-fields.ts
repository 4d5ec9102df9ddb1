// Without a serializer, Nest sends all of an entity's fields. The model must not get the hidden ones.
import { ServerResponse } from 'node:http';
import { TransformationType, transformOf } from '../../../metadata/class-transformer';
import { metadataOf } from '../../../metadata/class-validator';
import { withoutHidden } from '../../../results';
import { lineageOf } from '../../../runtime/classes';
import { classOf } from '../owners';

const FIX =
  'Apply ClassSerializerInterceptor to the route, or return an object without that value.';

/**
 * A response's `body` without what the classes hide in the `source` that it was made of. Throws if
 * that cannot be done with certainty. `inputs` are the types of the handler's arguments.
 */
export function withoutHiddenFields(
  body: unknown,
  source: unknown,
  inputs: readonly unknown[],
): unknown {
  // `return res.json(user)` gives the response itself, which says nothing about its body.
  if (typeof source !== 'object' || source instanceof ServerResponse) return body;

  /** A `@Transform` that reads input has run already, and a second run could change the value. */
  function isMask(holder: object, key: string): boolean {
    const type = classOf(holder);
    if (!type || !transformOf(type, key, TransformationType.PLAIN_TO_CLASS)) return true;
    return !inputs.includes(type) && !metadataOf(lineageOf(type), []).has(key);
  }
  return withoutHidden(body, source, { isMask }, FIX);
}

/**
 * Stands for a result that may not be shown. It throws when it is written, and not before, since the
 * call itself has succeeded and must not be rolled back or run again.
 */
export class Withheld {
  constructor(readonly problem: unknown) {}

  toJSON(): never {
    throw this.problem;
  }
}
