// A tool that takes the place of another must not lose its protections unnoticed.
import { ToolDefinitionError } from '../core/errors';
import type { Tool } from './tool';

/** Each option that protects, with the member of a built tool that it becomes. */
const PROTECTIONS: Record<string, string> = {
  approval: 'approval',
  ask: 'ask',
  external: 'external',
  lock: 'lock',
  once: 'once',
  output: 'checkOutput',
  reconcile: 'reconcile',
  secret: 'secret',
  transactional: 'transactional',
};

/** The protections of a built tool, by the names of their options. */
export function protectionsOf(tool: Tool): object {
  const entries = Object.entries(PROTECTIONS);
  return Object.fromEntries(entries.map(([option, member]) => [option, Reflect.get(tool, member)]));
}

interface Declared {
  origin: string;
  options: object;
}

/** Throws unless `later` says something of each protection that `earlier` has, if only "none". */
export function assertProtectionsKept(earlier: Declared, later: Declared): void {
  const lost = Object.keys(PROTECTIONS).filter(
    (option) => Reflect.get(earlier.options, option) && !(option in later.options),
  );
  if (lost.length === 0) return;
  const none = lost.map((option) => `${option}: ${option === 'output' ? '{}' : 'undefined'}`);
  throw new ToolDefinitionError(
    `${later.origin} replaces ${earlier.origin}, and would lose its ${lost.join(' and ')}. ` +
      `State that again or, if it is meant to go, write { ${none.join(', ')} }.`,
  );
}
