import type { Client, Transport } from '@modelcontextprotocol/client';
import { checkBehaviour, isRecord, isTimeout, quote } from '../../extend';
import { type ToolBehaviour, ToolDefinitionError } from '../../index';

/** The SDK's `Client`, whether your program imports or requires it. */
export type McpClient = Pick<
  Client,
  | 'transport'
  | 'connect'
  | 'request'
  | 'notification'
  | 'callTool'
  | 'listen'
  | 'getProtocolEra'
  | 'getNegotiatedProtocolVersion'
  | 'getServerCapabilities'
>;

/** What you, and not the server, say about an imported tool. */
export interface McpToolSettings extends Omit<ToolBehaviour, 'external' | 'transactional'> {
  /** The tool only reads, so it may run beside other reads. */
  parallel?: boolean;
  /** In place of the server's. */
  description?: string;
  /** Labels to `filter` by. */
  tags?: readonly string[];
}

/** Options of `mcpTools`. */
export interface McpToolsOptions {
  /** Names each tool `prefix_name`. */
  prefix?: string;
  /** Settings for every tool, also for those that the server adds later. */
  defaults?: McpToolSettings;
  /** Settings by the server's own name for a tool. They go before `defaults`. */
  tools?: Readonly<Record<string, McpToolSettings>>;
  /** Makes a tool Parallel if the server says that it only reads. Default: false. */
  trustReadOnlyHint?: boolean;
  /**
   * How long a cancelled write counts as still running, and so keeps its locks and its conversation.
   * A server never says when it has stopped. Default: 60,000.
   */
  cancelWaitMs?: number;
  /**
   * Makes a new transport for a client that has lost its own, as when a stdio server exits. It is
   * asked at the next call. Without it, no call runs until you connect the client again.
   */
  reconnect?: () => Transport | PromiseLike<Transport>;
  /** Hears of each tool that is left out, and of a list that cannot be read. Default: a warning. */
  onError?: (error: Error) => void;
}

/** The type of each option. */
const OPTIONS = {
  prefix: 'string',
  defaults: 'object',
  tools: 'object',
  trustReadOnlyHint: 'boolean',
  cancelWaitMs: 'number',
  reconnect: 'function',
  onError: 'function',
} satisfies Record<keyof McpToolsOptions, string>;

const SETTINGS = {
  timeoutMs: 'number',
  approval: 'boolean or function',
  preview: 'function',
  ask: 'function',
  lock: 'string or object or function',
  expiresInMs: 'number',
  secret: 'object',
  once: 'function',
  reconcile: 'function',
  parallel: 'boolean',
  description: 'string',
  tags: 'object',
} satisfies Record<keyof McpToolSettings, string>;

export const mistake = (problem: string) => new ToolDefinitionError(`mcpTools(): ${problem}`);

/** Refuses unknown and mistyped options. In JavaScript, a misspelt `approval` would guard nothing. */
export function checkOptions(options: McpToolsOptions): void {
  checkTypes(options, OPTIONS, 'the options');
  const { defaults = {}, tools = {}, cancelWaitMs = 0 } = options;
  if (cancelWaitMs !== 0 && !isTimeout(cancelWaitMs)) {
    throw mistake('cancelWaitMs must be from 0 to 2147483647, or Infinity.');
  }
  checkTypes(defaults, SETTINGS, 'defaults');
  checkBehaviour(defaults, 'mcpTools(), defaults');
  for (const [name, settings] of Object.entries(tools)) {
    checkTypes(settings, SETTINGS, `tools[${quote(name)}]`);
    checkBehaviour(settingsOf(name, options), `mcpTools(), tools[${quote(name)}]`);
  }
}

/** A tool's own settings over the defaults. */
export function settingsOf(
  name: string,
  { defaults, tools = {} }: McpToolsOptions,
): McpToolSettings {
  const own = Object.entries(Object.hasOwn(tools, name) ? tools[name]! : {});
  // `approval: undefined` must not undo a default.
  return { ...defaults, ...Object.fromEntries(own.filter(([, value]) => value !== undefined)) };
}

function checkTypes(given: unknown, types: Record<string, string>, where: string): void {
  if (!isRecord(given)) throw mistake(`${where} must be an object.`);
  for (const [key, value] of Object.entries(given)) {
    if (!Object.hasOwn(types, key)) {
      throw mistake(`there is no ${quote(key)} in ${where}. Use ${Object.keys(types).join(', ')}.`);
    }
    if (value !== undefined && !types[key]!.includes(typeof value)) {
      throw mistake(`in ${where}, ${key} must be of type ${types[key]}.`);
    }
  }
}
