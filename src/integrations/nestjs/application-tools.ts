import type { Type } from '@nestjs/common';
import type { ModulesContainer } from '@nestjs/core';
import { classEntries, mapEntry } from '../../registry/class-entries';
import { buildAll } from '../../registry/mistakes';
import { fixedSource } from '../../registry/sources';
import type { Entry, ToolSource } from '../../registry/tool';
import { useApiProperties } from './api-properties';
import { warnOfIgnoredEnhancers } from './enhancers';
import { findProviders, type ToolProvider } from './find-providers';
import { restoreMappedFields } from './mapped-fields';
import { providerTool } from './provider-tool';
import type { UnvalidatedProperties } from './unvalidated-properties';

interface Found {
  source: ToolSource;
  providers: Map<string, ToolProvider>;
}

/** The tools of one application's providers. */
export class ApplicationTools implements ToolSource {
  #findProviders: () => ToolProvider[] = () => [];
  /** Until Nest has built every provider, a factory may still add tools, so nothing is kept. */
  #settled: Found | undefined;

  constructor(readonly unvalidated: UnvalidatedProperties) {}

  search(modules: ModulesContainer, include: readonly Type[] | undefined): void {
    useApiProperties();
    restoreMappedFields();
    this.#findProviders = () => findProviders(modules, include);
  }

  settle(): void {
    if (this.#settled) return;
    this.#settled = this.#found();
    buildAll(this.entries(), warnOfIgnoredEnhancers);
  }

  find(name: string): Entry | undefined {
    return this.#found().source.find(name);
  }

  entries(): Entry[] {
    return this.#found().source.entries();
  }

  providerOf(name: string): ToolProvider | undefined {
    return this.#found().providers.get(name);
  }

  #found(): Found {
    if (this.#settled) return this.#settled;
    const pairs = this.#findProviders().flatMap((provider) =>
      classEntries(provider.type, this.unvalidated).map((entry) => [entry, provider] as const),
    );
    return {
      source: fixedSource(pairs.map(([entry]) => mapEntry(entry, providerTool))),
      providers: new Map(pairs.map(([entry, provider]) => [entry.name, provider])),
    };
  }
}
