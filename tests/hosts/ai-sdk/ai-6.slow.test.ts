import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeSpec } from '../../support/child-process';
import { installedProject } from '../../support/installs';
import { root } from '../../support/user-project';

const SPECS = 'tests/hosts/ai-sdk/specs';
const MODEL = 'build/samples/frameworks/ai-sdk-model.js';

describe('on version 6 of the AI SDK', () => {
  const project = installedProject('oldest');
  project.copy(SPECS);
  // Version 6 has the same mock model, for its own version of the provider interface.
  const source = readFileSync(join(root, MODEL), 'utf8');
  project.write({ [MODEL]: source.replaceAll('MockLanguageModelV4', 'MockLanguageModelV3') });

  for (const spec of readdirSync(join(root, SPECS)).filter((file) => file.endsWith('.spec.mjs'))) {
    describeSpec(join(SPECS, spec), { cwd: project.folder });
  }
});
