import type { ResultOptions, ToolBehaviour } from '../../decorators/options';
import { shared } from '../../decorators/records';
import { ToolDefinitionError } from '../core/errors';
import { assertFormat, type Format } from '../core/format';
import type { ToolInfo } from '../core/tool-info';
import { brand } from '../runtime/classes';
import { warnOnce, wrongArgument } from '../runtime/messages';
import { assertProtectionsKept } from './check-tool';
import { classEntries, instanceEntries } from './class-entries';
import { DefinedTool, plainEntry, type ToolHandler } from './define-tool';
import { loadedSet, reloading } from './loaded-tools';
import { buildAll } from './mistakes';
import type { Narrowing } from './narrowing';
import { prefixedSet } from './prefix';
import {
  announceChange,
  type Change,
  changedSet,
  filteredSet,
  fixedSet,
  joinedSet,
  predicateOf,
  type ToolFilter,
} from './tool-sets';
import type { ToolEntry, ToolSet } from './tool';

/** A set of tools with distinct names, for a dispatcher to run. Make one with `ToolRegistry.of`. */
export class ToolRegistry implements ToolSet {
  private readonly tools: ToolSet;
  private readonly base: ToolSet;
  private readonly changes: Map<string, Change>;

  private constructor(base: ToolSet, changes = new Map<string, Change>()) {
    this.base = base;
    this.changes = changes;
    this.tools = changedSet(base, changes);
  }

  /** A registry of the tools in a set of your own, which it follows. See `toolbind/extend`. */
  static over(tools: ToolSet): ToolRegistry {
    if (typeof tools?.list !== 'function' || typeof tools.find !== 'function') {
      throw wrongArgument('ToolRegistry.over() needs a set with list() and find()', tools);
    }
    return new ToolRegistry(tools);
  }

  /**
   * From now on, a class that has the name of an earlier one replaces that one's tools in the global
   * registry. For hot reloading: two different classes of one name cannot be told from a reload.
   * A name of one or two characters, as a minifier gives, replaces nothing.
   */
  static allowReloading(): void {
    reloading.isAllowed = true;
  }

  /** @internal */
  static readonly global = new ToolRegistry(
    loadedSet(),
    shared('registered.2', () => new Map<string, Change>()),
  );

  /** A registry of just these classes, instances, defined tools and other registries. */
  static of(...providers: object[]): ToolRegistry {
    const registries = providers.filter((provider) => provider instanceof ToolRegistry);
    const own = providers
      .filter((provider) => !(provider instanceof ToolRegistry))
      .flatMap(entriesOf);
    return new ToolRegistry(
      joinedSet(own.length > 0 ? [fixedSet(own), ...registries] : registries),
    );
  }

  /**
   * Adds a tool described by plain JSON Schema, in place of any tool of the same name, whose
   * protections it must restate. It is a write unless `info` has `ExecutionMode.Parallel`.
   */
  register<Args = Record<string, unknown>, Output extends object = object>(
    info: ToolInfo,
    handler: ToolHandler<Args>,
    options: ToolBehaviour<Args> & ResultOptions<Output> = {},
  ): this {
    const entry = plainEntry(info, handler, options);
    const replaced = this.find(info.name);
    if (replaced) {
      const earlier = { origin: replaced.origin, options: protectionsIn(replaced) };
      assertProtectionsKept(earlier, { origin: entry.origin, options });
    }
    this.change(info.name, entry);
    return this;
  }

  /** Removes a tool from this registry, and says whether there was one. */
  unregister(name: string): boolean {
    const had = this.find(name) !== undefined;
    this.change(name, undefined);
    return had;
  }

  /** The entries, whose tools are not built yet. For integrations: see `toolInfos`. */
  list(options?: { strict?: boolean }): ToolEntry[] {
    return this.tools.list(options);
  }

  /** The entry of this name. For integrations: see `get`. */
  find(name: string): ToolEntry | undefined {
    return this.tools.find(name);
  }

  /** What a model is told about one tool. */
  get(name: string): ToolInfo | undefined {
    return this.find(name)?.tool().info;
  }

  /** All tools, sorted by name. Throws one `ToolDefinitionError` for all that are declared wrongly. */
  toolInfos(options?: { strict?: boolean }): ToolInfo[] {
    const infos = buildAll(this.list(options), (entry) => entry.tool().info);
    return infos.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** A narrower registry, which follows later changes to this one. */
  filter(filter: ToolFilter): ToolRegistry {
    return new ToolRegistry(filteredSet(this, predicateOf(filter)));
  }

  /** A registry in which one tool has another description, or fewer allowed values. */
  narrow(name: string, narrowing: Narrowing): ToolRegistry {
    const { narrowedSet } = require('./narrowing') as typeof import('./narrowing');
    return new ToolRegistry(narrowedSet(this, name, narrowing));
  }

  /**
   * A registry in which each tool is named `prefix_name`, also for hooks and `context.dispatch`. Past
   * 64 characters a name ends in a hash. It follows later changes to this one.
   */
  prefixed(prefix: string): ToolRegistry {
    return new ToolRegistry(prefixedSet(this, prefix));
  }

  /** The definitions to send to a model. */
  describe<Definitions, Options = never>(
    format: Pick<Format<Definitions, never, never, unknown, Options>, 'describe'>,
    options?: NoInfer<Options>,
  ): Definitions {
    assertFormat(format, 'describe');
    const strict = Boolean((options as { strict?: unknown } | undefined)?.strict);
    const infos = this.toolInfos({ strict });
    if (infos.length === 0 && this === registry) {
      warnOnce(
        'TOOLBIND_NO_TOOLS',
        'No class with a @Tool method has been loaded. TypeScript drops an import that is only used ' +
          "as a type: write import './orders', or pass ToolRegistry.of(Orders).",
      );
    }
    return format.describe(infos, options);
  }

  private change(name: string, entry: ToolEntry | undefined): void {
    const replaces = this.base.find(name)?.origin;
    if (entry || replaces) this.changes.set(name, { entry, replaces });
    else this.changes.delete(name);
    announceChange();
  }

  static {
    brand(this, 'ToolRegistry');
  }
}

/** A tool by the names of its options. One that is declared wrongly never ran, so it has none to lose. */
function protectionsIn(entry: ToolEntry): object {
  try {
    const tool = entry.tool();
    return { ...tool, output: tool.checkOutput };
  } catch {
    return {};
  }
}

function entriesOf(provider: object, index: number): ToolEntry[] {
  if (provider instanceof DefinedTool) return [provider];
  const isClass = typeof provider === 'function';
  const entries = provider && (isClass ? classEntries(provider) : instanceEntries(provider));
  if (entries?.length > 0) return entries;
  const name = (isClass ? provider : provider?.constructor)?.name ?? `item ${index + 1}`;
  throw new ToolDefinitionError(
    `ToolRegistry.of(): ${name} has no @Tool method. Pass classes with such methods, their ` +
      'instances, what defineTool gives, or registries, each as an argument of its own.',
  );
}

/**
 * Every decorated class loaded so far, and whatever has been added with `register`. A tool runs on the
 * class that declares it: for a subclass, or a class decorator's replacement, use `ToolRegistry.of`.
 * Copies of toolbind in one process share it.
 */
export const registry: ToolRegistry = ToolRegistry.global;
