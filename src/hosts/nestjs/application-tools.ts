import { classEntries } from '../../registry/class-entries';
import { fixedSet } from '../../registry/tool-sets';
import { brokenEntry, mapEntry, type ToolEntry, type ToolSet } from '../../registry/tool';
import type { Application, ToolbindOptions } from './application';
import { restoreMappedFields, useApiProperties } from './documented-properties';
import { findOwners, modulesOf, type ToolProvider } from './find-providers';
import { assertNothingSkipped, providerTool } from './provider-tool';
import { installCheckpoints } from './routes/checkpoints';
import { routeEntries } from './routes/route-tool';

/** The provider or controller that a tool runs on. */
export interface Owner extends ToolProvider {
  readonly isController: boolean;
}

interface Found {
  source: ToolSet;
  owners: Map<string, Owner>;
}

/** The tools of one application's routes and providers. */
export class ApplicationTools implements ToolSet {
  #isSearching = false;
  /** Until Nest has built every provider, a factory may still add tools, so nothing is kept. */
  #settled: Found | undefined;

  constructor(
    private readonly application: Application,
    private readonly options: Pick<
      ToolbindOptions,
      'include' | 'headers' | 'authorize' | 'name' | 'providersSkip'
    >,
  ) {}

  /** Call it before Nest registers its routes. */
  search(): void {
    useApiProperties();
    restoreMappedFields();
    installCheckpoints(this.#find('controllers'), this.application.config);
    this.#isSearching = true;
  }

  /** Call it once the providers and the global enhancers are in place. */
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
    const modules = modulesOf(this.application.modules, this.options.include);
    return findOwners(modules, kind).map((found) => ({
      ...found,
      isController: kind === 'controllers',
    }));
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

/** Routes often share a method's name, such as `findAll`, and one rule mends them all. */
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
