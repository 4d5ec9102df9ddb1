import type { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import type { UnvalidatedProperties } from './unvalidated-properties';

/** The parts of a Nest application that tools are found in and run through. */
export interface Application {
  readonly modules: ModulesContainer;
  readonly config: ApplicationConfig;
  readonly http: HttpAdapterHost;
  readonly unvalidated: UnvalidatedProperties;
}
