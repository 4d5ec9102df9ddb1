import { classEntries } from '../../registry/class-entries';
import { fixedSet } from '../../registry/tool-sets';
import { brokenEntry, mapEntry, type ToolEntry, type ToolSet } from '../../registry/tool';
import type { Application, ToolbindOptions } from './application';
import { restoreMappedFields, useApiProperties } from './documented-properties';
import { findOwners, modulesOf, type Owner } from './owners';
import { assertNothingSkipped, providerTool } from './provider-tool';
import { installCheckpoints } from './routes/checkpoints';
import { routeEntries } from './routes/route-tool';

interface Found {
  source: ToolSet;
  owners: Map<string, Owner>;
}

/** The tools of one application's routes and providers. */
export class ApplicationTools implements ToolSet {
  #isSearching = false;
  /**
   * The final tools. Before `settle` they are searched anew each time, since a factory may add
   * some.
   */
  #settled: Found | undefined;

  constructor(
    private readonly application: Application,
    private readonly options: ToolbindOptions,
  ) {}

  /**
   * Starts to find tools, and puts the checkpoints on their routes. Nest must not have registered
   * those yet.
   */
  search(): void {
    useApiProperties();
    restoreMappedFields();
    installCheckpoints(this.#find('controllers'), this.application.config);
    this.#isSearching = true;
  }

  /** Fixes the set of tools. The providers and the global enhancers must be in place. */
  settle(): void {
    this.#settled ??= this.#found();
  }

  find(name: string): ToolEntry | undefined {
    return this.#found().source.find(name);
  }

  list(): ToolEntry[] {
    return this.#found().source.list();
  }

  ownerOf(name: string): Owner | undefined {
    return this.#found().owners.get(name);
  }

  #find(kind: 'providers' | 'controllers'): Owner[] {
    return findOwners(modulesOf(this.application.modules, this.options.include), kind);
  }

  #found(): Found {
    if (this.#settled) return this.#settled;
    const owners = this.#isSearching
      ? [...this.#find('controllers'), ...this.#find('providers')]
      : [];
    const pairs = owners.flatMap((owner) =>
      this.#entriesOf(owner).map((entry) => [entry, owner] as const),
    );
    return {
      source: fixedSet(withSharedNamesBroken(pairs)),
      owners: new Map(pairs.map(([entry, owner]) => [entry.name, owner])),
    };
  }

  #entriesOf(owner: Owner): ToolEntry[] {
    const { application, options } = this;
    if (owner.isController) return routeEntries(owner, application, options);
    return classEntries(owner.type, application.unvalidated).map((entry) =>
      mapEntry(entry, (tool) => {
        if (this.#settled) assertNothingSkipped(tool, entry.origin, application, options);
        return providerTool(tool, owner, application);
      }),
    );
  }
}

/**
 * The entries, with an error that suggests a naming rule for routes that share a name such as
 * `findAll`.
 */
function withSharedNamesBroken(pairs: readonly (readonly [ToolEntry, Owner])[]): ToolEntry[] {
  const routes = new Map<string, ToolEntry>();
  const others: ToolEntry[] = [];
  for (const [entry, { isController }] of pairs) {
    const first = routes.get(entry.name);
    if (!isController) others.push(entry);
    else if (!first) routes.set(entry.name, entry);
    else {
      const both = `${first.origin} and ${entry.origin}`;
      const message =
        `Two tools are named "${entry.name}": ${both}. Rename one with @Tool({ name }), or name all ` +
        'routes by one rule: forRoot({ name: (controller, method) => `${controller}_${method}` }).';
      routes.set(entry.name, brokenEntry(entry.name, both, message));
    }
  }
  return [...routes.values(), ...others];
}
