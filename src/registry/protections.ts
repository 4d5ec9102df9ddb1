// A tool that takes the place of another must not lose its protections unnoticed.
import { ToolDefinitionError } from '../core/errors';
import type { Tool } from './tool';

const PROTECTIONS = [
  ...['approval', 'ask', 'external', 'lock', 'omit', 'once', 'output'],
  ...['reconcile', 'secret', 'transactional'],
];

/** The protections of a built tool, by the names of their options. */
export const protectionsOf = (tool: Tool): object => ({ ...tool, output: tool.checkOutput });

interface Declared {
  origin: string;
  options: object;
}

/** Throws unless `later` says something of each protection that `earlier` has, if only "none". */
export function assertProtectionsKept(earlier: Declared, later: Declared): void {
  const lost = PROTECTIONS.filter(
    (option) => Reflect.get(earlier.options, option) && !(option in later.options),
  );
  if (lost.length === 0) return;
  const none = lost.map((option) => `${option}: ${option === 'output' ? '{}' : 'undefined'}`);
  throw new ToolDefinitionError(
    `${later.origin} replaces ${earlier.origin}, and would lose its ${lost.join(' and ')}. ` +
      `State that again or, if it is meant to go, write { ${none.join(', ')} }.`,
  );
}
