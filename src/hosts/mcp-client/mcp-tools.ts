import {
  headOf,
  messageOf,
  nearestName,
  quote,
  type Tool,
  type ToolEntry,
  type ToolSet,
  untrustedTool,
  warn,
  wrongArgument,
} from '../../extend';
import { ExecutionMode, Refusal, ToolInfo, ToolRegistry } from '../../index';
import { callServer, toModel, valueOf } from './call-server';
import { callFailure, LostSession, NOT_RUN, unsentFailure } from './failures';
import { ImportedTools } from './imported-tools';
import { checkOptions, type McpClient, type McpToolsOptions, mistake, settingsOf } from './options';
import { inServersNames } from './parameter-names';
import type { Definition } from './read-definition';
import { type Follower, ServerList } from './server-list';

const CANCEL_WAIT_MS = 60_000;

/**
 * The tools of a connected client's server, as a registry that follows the server's changes. They
 * are validated, ordered, approved and journalled like any other. Closing the client is up to you.
 *
 * @example const github = await mcpTools(client, { prefix: 'github', defaults: { approval: true } });
 */
export async function mcpTools(
  client: McpClient,
  options: McpToolsOptions = {},
): Promise<ToolRegistry> {
  if (typeof client?.getProtocolEra !== 'function') {
    throw wrongArgument('mcpTools() needs a Client of @modelcontextprotocol/client 2', client);
  }
  checkOptions(options);
  if (!client.transport) throw mistake('the client is not connected. Await its connect() first.');
  const server = new ImportedServer(client, options);
  await server.load();
  return ToolRegistry.over(server);
}

/** Makes tools of one server's definitions, with the user's settings. */
class ImportedServer implements Follower, ToolSet {
  readonly #tools: ImportedTools;
  readonly #list: ServerList;

  constructor(
    client: McpClient,
    private readonly options: McpToolsOptions,
  ) {
    this.#list = ServerList.of(client);
    if (options.reconnect) this.#list.connection.reconnect = options.reconnect;
    this.#tools = new ImportedTools(
      options.prefix === undefined ? '' : headOf(options.prefix),
      (name, definition) => this.#toolOf(name, definition),
      (error) => this.#report(error),
    );
  }

  async load(): Promise<void> {
    this.#list.followers.add(this);
    try {
      await this.#list.reload().catch((cause) => Promise.reject(unreadable(cause)));
      this.#assertSettingsApply();
    } catch (error) {
      this.#list.followers.delete(this);
      throw error;
    }
  }

  list(): ToolEntry[] {
    this.#list.touch();
    return this.#tools.list();
  }

  find(name: string): ToolEntry | undefined {
    this.#list.touch();
    return this.#tools.find(name);
  }

  update(listed: readonly unknown[]): void {
    this.#tools.update(listed);
  }

  fail(cause: unknown): void {
    this.#report(unreadable(cause));
  }

  /** Refuses settings for a tool that the server lacks. Under a misspelt name, `approval` guards nothing. */
  #assertSettingsApply(): void {
    const { listedNames } = this.#tools;
    const stray = Object.keys(this.options.tools ?? {}).find((name) => !listedNames.has(name));
    if (stray === undefined) return;
    const nearest = nearestName(stray, [...listedNames]);
    const fix = nearest ? `Did you mean ${quote(nearest)}?` : 'Use its names, without the prefix.';
    throw mistake(`the server has no tool ${quote(stray)}. ${fix}`);
  }

  #toolOf(name: string, definition: Definition): Tool {
    const { options } = this;
    // `parameters` is derived, and stays out of the revision: stored approvals hold a digest of that.
    const { parameters, ...revision } = definition;
    const { outputSchema, title, hints, isReadOnly } = definition;
    const settings = settingsOf(definition.name, options);
    const { description = definition.description, tags } = settings;
    const isRead = settings.parallel ?? (options.trustReadOnlyHint === true && isReadOnly);
    const executionMode = isRead ? ExecutionMode.Parallel : ExecutionMode.Sequential;
    const cancelWaitMs = isRead ? 0 : (options.cancelWaitMs ?? CANCEL_WAIT_MS);
    const about = { executionMode, tags, title, hints, output: outputSchema };
    const info = new ToolInfo(name, description, parameters.schema, about);
    const leaveOut = (reason: unknown) => this.#tools.leaveOut(name, definition, reason);
    const givesData = outputSchema?.type === 'object' || outputSchema?.type === 'array';
    return {
      ...untrustedTool(info, settings, `The MCP tool "${name}"`, leaveOut),
      revision,
      toModel,
      toStep: givesData ? (value) => value : undefined,
      invoke: async (_service, args, context, enter) => {
        const input = inServersNames(args as Record<string, unknown>, parameters.renames);
        const send = () =>
          callServer(this.#list.connection, definition, input, context, cancelWaitMs);
        await this.#assertCurrent(name, definition);
        enter();
        const result = await send().catch(async (cause: unknown) => {
          if (!(cause instanceof LostSession)) throw callFailure(cause);
          // The server did not look at the call, so it goes out once more in a new session.
          await this.#assertCurrent(name, definition, NOT_RUN);
          return send().catch((again: unknown) => Promise.reject(callFailure(again)));
        });
        return valueOf(result);
      },
    };
  }

  /** A call was validated, authorized and approved under one definition, and runs under no other. */
  async #assertCurrent(name: string, definition: Definition, ifChanged = {}): Promise<void> {
    await this.#list.catchUp().catch((cause: unknown) => Promise.reject(unsentFailure(cause)));
    if (this.#tools.find(name)?.definition === definition) return;
    throw new Refusal(
      'denied',
      'The call did not run, because its server has changed or removed the tool meanwhile. ' +
        'If it is still wanted, send it again.',
      ifChanged,
    );
  }

  /** Falls back to a warning if `onError` throws, so that the other tools still load. */
  #report(error: Error): void {
    const { onError = warnOfLeftOut } = this.options;
    try {
      onError(error);
    } catch {
      warnOfLeftOut(error);
    }
  }
}

const unreadable = (cause: unknown) =>
  new Error(`The MCP server's tools could not be followed: ${quote(messageOf(cause), 300)}`, {
    cause,
  });

const warnOfLeftOut = ({ message }: Error) => warn('TOOLBIND_IMPORT_LEFT_OUT', message);
