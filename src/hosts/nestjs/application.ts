import type { IncomingHttpHeaders } from 'node:http';
import type { Type } from '@nestjs/common';
import type { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import type { Class } from '../../../decorators/options';
import { ToolDefinitionError } from '../../core/errors';
import type { DispatcherOptions, ToolContext } from '../../index';
import type { UnvalidatedPolicy } from '../../registry/types/declaration';
import { warn } from '../../runtime/messages';
import type { NestMcpOptions } from './mcp-endpoint';

/** The type of `principal`'s request, unless you give its parameter a type of your own. */
export interface RequestWithUser {
  user: { id: string | number };
}

/**
 * The options of `ToolbindModule`: a dispatcher's and these. `onError` defaults to Nest's logger.
 */
export interface ToolbindOptions<State = unknown, Request = RequestWithUser> extends Omit<
  DispatcherOptions<State>,
  'registry' | 'resolve' | 'host' | 'hasIdentity' | 'principal'
> {
  /** Serves the tools over MCP. It needs `@modelcontextprotocol/server` and `/node`. */
  mcp?: NestMcpOptions<State>;
  /**
   * Names the user behind the request given to `forRequest`. A batch belongs to the principal who
   * first sent it, and nobody else can repeat, resume or read it.
   */
  principal?(this: void, request: Request): string | number | bigint;
  /** The modules whose own providers and controllers are searched for tools. Default: all. */
  include?: readonly Type[];
  /**
   * Names the tool of each route whose `@Tool` has no `name`, from the names of its class and its
   * method. A name over 64 characters is cut, and ends in a hash. Default: the method's name.
   */
  name?(this: void, controller: string, method: string): string;
  /**
   * The pipes, interceptors and filters that providers' tools may run without, as classes or their
   * names. Any other that such a tool would skip stops the start.
   */
  providersSkip?: readonly (object | string)[];
  /**
   * Whether a model may set a DTO's properties that have no validator. Default: only on a route
   * whose pipes let them through, and once `toolbind extract` has described them.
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
  /**
   * Set if the command has only read it, in Nest's preview mode. What its `main.ts` sets up is then
   * missing, and so are the options from a factory.
   */
  readonly preview?: { lacksOptions: boolean };
}

/**
 * Decides whether a model may set a DTO's properties that have no validator, and warns of those
 * that it may not. Without `whitelist` an HTTP client can set them, so the author would not expect
 * that.
 */
export class UnvalidatedProperties implements UnvalidatedPolicy {
  readonly admits: boolean;
  readonly #omitted = new Set<string>();
  readonly #asOverHttp: UnvalidatedPolicy = {
    admits: false,
    admitsHinted: true,
    onOmitted: (dto, keys) => this.onOmitted(dto, keys),
  };

  constructor(
    private readonly choice: 'admit' | 'omit' | undefined,
    private readonly config: ApplicationConfig,
  ) {
    if (![undefined, 'admit', 'omit'].includes(choice)) {
      throw new TypeError(`unvalidatedProperties must be 'admit' or 'omit'.`);
    }
    this.admits = choice === 'admit';
  }

  /** The policy for a route's argument. `passesAll`: its pipes are known to remove nothing. */
  policyFor(passesAll: boolean): UnvalidatedPolicy {
    return passesAll && !this.choice ? this.#asOverHttp : this;
  }

  onOmitted(dto: Class, keys: readonly string[]): void {
    for (const key of keys) this.#omitted.add(`${dto.name}.${key}`);
  }

  /** Warns of the omitted properties. The tools must be built, and the global pipes in place. */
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
        'Give each a validator, or run "toolbind extract" if they are a route\'s, or give' +
        " ToolbindModule the option unvalidatedProperties: 'admit' " +
        "to let a model set them all, or 'omit' to keep them out.",
    );
  }
}

const isWhitelist = (pipe: object) =>
  (pipe as { validatorOptions?: { whitelist?: boolean } }).validatorOptions?.whitelist === true;
