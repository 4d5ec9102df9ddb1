import type { CanActivate, Type } from '@nestjs/common';
import { GUARDS_METADATA } from '@nestjs/common/constants.js';
import type { Class } from '../../../decorators/options';
import { records } from '../../../decorators/records';
import { lineageOf } from '../../core/lineage';
import type { Tool } from '../../registry/tool';

/** A tool as Nest's decorators left it. */
export interface Handler {
  type: object;
  method: object;
  guards: (CanActivate | Type<CanActivate>)[];
}

/**
 * Nest keeps metadata on the function. An override or a replacement class inherits the tool, so it
 * must inherit the guards too, and the roles that guards read. `actual` is the instance's class.
 */
export function handlerOf(
  { method, instance }: Pick<Tool, 'method' | 'instance'>,
  actual?: Class,
): Handler {
  const { type, key } = method!;
  const classes = lineageOf(actual ?? type).includes(type) ? [actual ?? type] : [type, actual!];
  const isStatic = instance !== undefined;
  const methods = classes.flatMap((owner) => methodsOf(isStatic ? owner : owner.prototype, key));
  const guardsOn = (holder: object) =>
    (Reflect.getMetadata(GUARDS_METADATA, holder) ?? []) as Handler['guards'];
  const guards = [...new Set([...classes, ...methods].flatMap(guardsOn))];
  return { type: merged(classes), method: merged(methods), guards };
}

/** The versions of a method, from the one that declares the tool to the one that runs. */
function methodsOf(nearest: object, key: string): object[] {
  const holders = lineageOf(nearest);
  const declaring = holders.findLastIndex((holder) => records.methods.get(holder)?.has(key));
  const versions = holders
    .slice(Math.max(declaring, 0))
    .flatMap((holder): unknown[] => [
      records.methods.get(holder)?.get(key)?.original,
      Object.getOwnPropertyDescriptor(holder, key)?.value,
    ]);
  return [...new Set(versions)].filter((method) => typeof method === 'function');
}

/** One function with the name of the first and the metadata of all. Later ones win. */
export function merged(functions: readonly object[]): object {
  if (functions.length === 1) return functions[0]!;
  const standIn = Object.defineProperty(() => {}, 'name', { value: (functions[0] as Class).name });
  for (const source of functions) {
    for (const key of Reflect.getMetadataKeys(source)) {
      Reflect.defineMetadata(key, Reflect.getMetadata(key, source), standIn);
    }
  }
  return standIn;
}
