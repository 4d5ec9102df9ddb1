import type { CanActivate, Type } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import type { ApplicationTools } from './application-tools';
import { handlerOf } from './enhancers';
import { allAgree, contextOf, guardsOf } from './guards';
import { readableError } from './outcomes';
import type { RequestScope } from './request-scope';

/** The names of the tools that one of the `chosen` guards covers, and refuses this request. */
export async function refusedTools(
  tools: ApplicationTools,
  chosen: readonly Type<CanActivate>[],
  scope: RequestScope,
  config: ApplicationConfig,
): Promise<Set<string>> {
  const refused = new Set<string>();
  for (const { name, tool } of tools.entries()) {
    const { type, method, guards } = handlerOf(tool());
    const all = guardsOf(guards, tools.ownerOf(name)!.wrapper.host, scope, config);
    const context = contextOf([scope.request, scope.response], type, method);
    try {
      const asking = (guard: CanActivate) =>
        chosen.some((kind) => guard instanceof kind) ? context : undefined;
      if (!(await allAgree(all, asking))) refused.add(name);
    } catch (error) {
      if (readableError(error) === undefined) throw error;
      refused.add(name);
    }
  }
  return refused;
}
