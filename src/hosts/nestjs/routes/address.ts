import type { IncomingHttpHeaders } from 'node:http';
import { RequestMethod, VersioningType } from '@nestjs/common';
import {
  METHOD_METADATA,
  MODULE_PATH,
  PATH_METADATA,
  VERSION_METADATA,
} from '@nestjs/common/constants.js';
import type { RoutePathMetadata } from '@nestjs/core/router/interfaces/route-path-metadata.interface.js';
import { RoutePathFactory } from '@nestjs/core/router/route-path-factory.js';
import { mistake } from '../../../registry/mistakes';
import type { Application } from '../application';
import type { ToolProvider } from '../find-providers';

/** Where a route is served. */
export interface Address {
  method: string;
  /** With prefix and version, such as `/api/v1/users/:id`. */
  path: string;
  /** Those that select its version. */
  headers: IncomingHttpHeaders;
}

export const PATH_PARAMETER = /:(\w+)/g;

/** A wildcard, an optional part or a pattern. */
const NOT_PLAIN = /[*?+(){}[\]\\]|::/;

/** The address that Nest's router gives a handler. Of several, the first that a call can fill in. */
export function addressOf(
  { type, wrapper }: ToolProvider,
  handler: object,
  { modules, config }: Application,
  where: string,
): Address {
  const read = <T>(key: string, holder: object) => Reflect.getMetadata(key, holder) as T;
  const method = read<RequestMethod>(METHOD_METADATA, handler);
  if (method === RequestMethod.ALL) {
    throw mistake(
      { where },
      '@All does not say which method to call. Use @Get, @Post or the like.',
    );
  }

  const module = wrapper.host!.metatype;
  const versioningOptions = config.getVersioning();
  const route: RoutePathMetadata = {
    globalPrefix: config.getGlobalPrefix(),
    modulePath: read(MODULE_PATH + modules.applicationId, module) ?? read(MODULE_PATH, module),
    controllerVersion: read(VERSION_METADATA, type) ?? versioningOptions?.defaultVersion,
    methodVersion: read(VERSION_METADATA, handler),
    versioningOptions,
  };
  const factory = new RoutePathFactory(config);
  const pathsOn = (holder: object) =>
    [read<string | string[]>(PATH_METADATA, holder)]
      .flat()
      .map((path) => path.replace(/^\/?/, '/'));
  const paths = pathsOn(type).flatMap((ctrlPath) =>
    pathsOn(handler).flatMap((methodPath) =>
      factory.create({ ...route, ctrlPath, methodPath }, method),
    ),
  );
  const path = paths.find((candidate) => !NOT_PLAIN.test(candidate));
  if (path === undefined) {
    throw mistake(
      { where },
      `its path ${paths[0]} has a wildcard, an optional part or a pattern. Give the route a plain ` +
        "path too, as in @Get([':name', …]).",
    );
  }
  return { method: RequestMethod[method], path, headers: versionHeaders(route) };
}

function versionHeaders(route: RoutePathMetadata): IncomingHttpHeaders {
  const { versioningOptions: options, methodVersion, controllerVersion } = route;
  const version = [methodVersion ?? controllerVersion].flat().find((v) => typeof v === 'string');
  if (options?.type === VersioningType.HEADER) return { [options.header.toLowerCase()]: version };
  if (options?.type !== VersioningType.MEDIA_TYPE || version === undefined) return {};
  return { accept: `application/json;${options.key}${version}` };
}
