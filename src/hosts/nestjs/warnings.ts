import { ClassSerializerInterceptor, ValidationPipe } from '@nestjs/common';
import {
  EXCEPTION_FILTERS_METADATA,
  GUARDS_METADATA,
  INTERCEPTORS_METADATA,
  PIPES_METADATA,
} from '@nestjs/common/constants.js';
import { MetadataScanner } from '@nestjs/core';
import { ToolDefinitionError } from '../../core/errors';
import type { ToolEntry, Tool } from '../../registry/tool';
import { warn } from '../../runtime/messages';
import type { Application } from './application';
import { classOf, handlerOf } from './find-providers';

const IGNORED = {
  '@UsePipes': PIPES_METADATA,
  '@UseInterceptors': INTERCEPTORS_METADATA,
  '@UseFilters': EXCEPTION_FILTERS_METADATA,
  '@SerializeOptions': 'class_serializer:options',
};

/** toolbind does the plain work of these itself. */
const REPLACED: unknown[] = [ValidationPipe, ClassSerializerInterceptor];

/** Reports what would apply to a route, and does not to the tools of providers. */
export function warnOfProviderTools(
  entries: readonly ToolEntry[],
  application: Application,
  hasAuthorize: boolean,
): void {
  const tools = entries.flatMap(built);
  for (const { origin, tool } of tools) {
    const ignored = ignoredOn(tool);
    if (ignored.length === 0) continue;
    warn(
      'TOOLBIND_NEST_ENHANCER',
      `${origin}: a call to this tool does not go through ${ignored.join(' or ')}. Validate with ` +
        'a DTO, check access in a guard, and wrap calls with the "middleware" option. Or put ' +
        '@Tool on a route, where all of these apply.',
    );
  }

  const global = ignoredGlobals(application);
  if (global.length > 0 && tools.length > 0) {
    warn(
      'TOOLBIND_NEST_GLOBAL_ENHANCER',
      `${originsOf(tools)}: a provider's tool does not go through the global ${global.join(' or ')}. ` +
        'If they check or hide anything, put @Tool on a route, or do the same in "middleware".',
    );
  }

  const unguarded = tools.filter(({ tool }) => !hasMetadata(tool, GUARDS_METADATA));
  if (unguarded.length > 0 && !hasAuthorize && guardsOnlyRoutes(application)) {
    warn(
      'TOOLBIND_NEST_UNGUARDED',
      `${originsOf(unguarded)}: this application guards its routes, but such a tool has no guard ` +
        'of its own. Put @Tool on the route, or add @UseGuards(YourGuard). If every user may ' +
        'call it, say so with an empty @UseGuards().',
    );
  }
}

/** A tool that is declared wrongly is reported when the registry is read, with all the others. */
function built({ origin, tool }: ToolEntry): { origin: string; tool: Tool }[] {
  try {
    return [{ origin, tool: tool() }];
  } catch (error) {
    if (error instanceof ToolDefinitionError) return [];
    throw error;
  }
}

function ignoredOn(tool: Tool): string[] {
  return Object.entries(IGNORED).flatMap(([name, key]) => (hasMetadata(tool, key) ? [name] : []));
}

function hasMetadata(tool: Tool, key: string): boolean {
  const { type, method } = handlerOf(tool);
  return Reflect.hasMetadata(key, type) || Reflect.hasMetadata(key, method);
}

function ignoredGlobals({ config }: Application): string[] {
  const shared = [...config.getGlobalInterceptors(), ...config.getGlobalPipes()];
  const scoped = [...config.getGlobalRequestInterceptors(), ...config.getGlobalRequestPipes()];
  return [...shared.map(classOf), ...scoped.map(({ metatype }) => metatype)]
    .filter((type) => !REPLACED.includes(type))
    .map((type) => type?.name ?? 'enhancer');
}

/** Whether some route has a guard that is not global, and which a provider's tool therefore lacks. */
function guardsOnlyRoutes({ modules }: Application): boolean {
  const controllers = [...modules.values()].flatMap((module) => [...module.controllers.values()]);
  return controllers.some(({ metatype }) => {
    const prototype = metatype!.prototype as Record<string, object>;
    const methods = new MetadataScanner()
      .getAllMethodNames(prototype)
      .map((key) => prototype[key]!);
    return [metatype!, ...methods].some((holder) => Reflect.hasMetadata(GUARDS_METADATA, holder));
  });
}

const originsOf = (tools: readonly { origin: string }[]) =>
  tools.map(({ origin }) => origin).join(', ');
