import type { IncomingHttpHeaders } from 'node:http';
import type { Type } from '@nestjs/common';
import type { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import type { Class } from '../../../decorators/options';
import { ToolDefinitionError } from '../../core/errors';
import type { DispatcherOptions, ToolContext } from '../../index';
import type { UnvalidatedPolicy } from '../../registry/types/declaration';
import { warn } from '../../runtime/messages';
import type { NestMcpOptions } from './mcp-endpoint';

/** A dispatcher's options, without those that the application supplies. */
export interface ToolbindOptions<State = unknown> extends Omit<
  DispatcherOptions<State>,
  'registry' | 'resolve' | 'host'
> {
  /** Serves the tools over MCP. It needs `@modelcontextprotocol/server` and `/node`. */
  mcp?: NestMcpOptions<State>;
  /** The modules whose own providers and controllers are searched for tools. Default: all. */
  include?: readonly Type[];
  /**
   * Whether a model may set a DTO's properties that have no validator. Default: it may not, with a
   * warning unless a global `ValidationPipe` has `whitelist`.
   */
  unvalidatedProperties?: 'admit' | 'omit';
  /**
   * Gives the headers with which a route is called. `passed` has those of the request given to
   * `forRequest`, without the ones that describe that message itself. Default: `passed`.
   */
  headers?(
    this: void,
    passed: IncomingHttpHeaders,
    context: ToolContext<State>,
  ): IncomingHttpHeaders | Promise<IncomingHttpHeaders>;
}

/** The parts of a Nest application that tools are found in and run through. */
export interface Application {
  readonly modules: ModulesContainer;
  readonly config: ApplicationConfig;
  readonly http: HttpAdapterHost;
  readonly unvalidated: UnvalidatedProperties;
}

/**
 * One application's DTO properties that have no validator. Without `whitelist` they reach the
 * application over HTTP, so its author has to learn that a model cannot set them.
 */
export class UnvalidatedProperties implements UnvalidatedPolicy {
  readonly admits: boolean;
  readonly #omitted = new Set<string>();

  constructor(
    private readonly choice: 'admit' | 'omit' | undefined,
    private readonly config: ApplicationConfig,
  ) {
    if (![undefined, 'admit', 'omit'].includes(choice)) {
      throw new TypeError(`unvalidatedProperties must be 'admit' or 'omit'.`);
    }
    this.admits = choice === 'admit';
  }

  onOmitted(dto: Class, keys: readonly string[]): void {
    for (const key of keys) this.#omitted.add(`${dto.name}.${key}`);
  }

  /** To be called once the tools are built and the global pipes are in place. */
  report(): void {
    const hasWhitelist = this.config.getGlobalPipes().some(isWhitelist);
    if (hasWhitelist && this.admits) {
      throw new ToolDefinitionError(
        "unvalidatedProperties: 'admit' would let a model set what the global ValidationPipe's " +
          '"whitelist" keeps from every other caller. Remove it, and give such properties @Allow().',
      );
    }
    if (hasWhitelist || this.choice || this.#omitted.size === 0) return;
    warn(
      'TOOLBIND_UNVALIDATED_PROPERTY',
      `A model cannot set these properties, which have no validator: ${[...this.#omitted].join(', ')}. ` +
        "Give each a validator, or give ToolbindModule the option unvalidatedProperties: 'admit' " +
        "to let a model set them all, or 'omit' to keep them out.",
    );
  }
}

const isWhitelist = (pipe: object) =>
  (pipe as { validatorOptions?: { whitelist?: boolean } }).validatorOptions?.whitelist === true;
