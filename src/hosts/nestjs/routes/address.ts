import type { IncomingHttpHeaders } from 'node:http';
import { RequestMethod, VersioningType } from '@nestjs/common';
import {
  HOST_METADATA,
  METHOD_METADATA,
  MODULE_PATH,
  PATH_METADATA,
  VERSION_METADATA,
} from '@nestjs/common/constants.js';
import type { RoutePathMetadata } from '@nestjs/core/router/interfaces/route-path-metadata.interface.js';
import { RoutePathFactory } from '@nestjs/core/router/route-path-factory.js';
import { mistake } from '../../../registry/mistakes';
import type { Application } from '../application';
import type { Owner } from '../owners';

/** Where a route is served. */
export interface Address {
  method: string;
  /** With prefix and version, such as `/api/v1/users/:id`. */
  path: string;
  /** The hosts that its controller is limited to, if any. */
  hosts: readonly (string | RegExp)[];
  /** Those that select its version. */
  headers: IncomingHttpHeaders;
}

export const PATH_PARAMETER = /:(\w+)/g;

/** A wildcard, an optional part or a pattern. */
const NOT_PLAIN = /[*?+(){}[\]\\]|::/;

/**
 * The address that Nest's router gives a handler. Of several, the first that a call can fill in.
 */
export function addressOf(
  { type, wrapper }: Owner,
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
  const path = [...paths, ...paths.map(withoutPatterns)].find((one) => !NOT_PLAIN.test(one));
  if (path === undefined) {
    throw mistake(
      { where },
      `its path ${paths[0]} has a wildcard or an optional part. Give the route a plain ` +
        "path too, as in @Get([':name', …]).",
    );
  }
  const hosts = [read<Address['hosts'][number] | undefined>(HOST_METADATA, type) ?? []].flat();
  return { method: RequestMethod[method], path, hosts, headers: versionHeaders(route) };
}

/** `:id(\d+)` is filled in as `:id` is. The router refuses a value that does not match. */
const withoutPatterns = (path: string) => path.replace(/(:\w+)\([^()]*\)/g, '$1');

/**
 * The headers that lead to a controller's host. The caller's own host stands if it fits. A part
 * such as `:tenant` says who is calling, so it is never the model's to fill in.
 */
export function hostHeaders({ hosts }: Address, passed: IncomingHttpHeaders): IncomingHttpHeaders {
  const forwarded = passed['x-forwarded-host'];
  const hostname = String(forwarded ?? passed.host).replace(/:\d+$/, '');
  const fits = (host: string | RegExp) =>
    typeof host === 'string'
      ? new RegExp(
          `^${host.replace(/[^\w:-]/g, '\\$&').replace(PATH_PARAMETER, '[^.]+')}$`,
          'i',
        ).test(hostname)
      : hostname.search(host) >= 0;
  const fixed = hosts.find(
    (host): host is string => typeof host === 'string' && /^[\w.-]+$/.test(host),
  );
  if (fixed === undefined || hosts.some(fits)) return {};
  return { host: fixed, 'x-forwarded-host': forwarded && fixed };
}

function versionHeaders(route: RoutePathMetadata): IncomingHttpHeaders {
  const { versioningOptions: options, methodVersion, controllerVersion } = route;
  const version = [methodVersion ?? controllerVersion].flat().find((v) => typeof v === 'string');
  if (options?.type === VersioningType.HEADER) return { [options.header.toLowerCase()]: version };
  if (options?.type !== VersioningType.MEDIA_TYPE || version === undefined) return {};
  return { accept: `application/json;${options.key}${version}` };
}
