import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pinned, root, userProject } from '../../support/user-project';
import { ALL_PASSED, runNode, TRANSCRIPT } from './run-node';

it('generateText runs the order-support tools', () => {
  expect(runNode('build/samples/frameworks/ai-sdk.js')).toBe(TRANSCRIPT);
});

it('streamText runs the order-support tools', () => {
  expect(runNode('build/samples/frameworks/ai-sdk.js', '--stream')).toBe(TRANSCRIPT);
});

// Jest cannot load the AI SDK, so Node's own test runner has the rest.
it('ai-sdk.spec.mjs passes', () => {
  const spec = join(__dirname, 'specs/ai-sdk.spec.mjs');
  expect(runNode('--test-reporter=tap', spec)).toMatch(ALL_PASSED);
});

it('ai-sdk.spec.mjs passes on version 6', () => {
  const project = userProject({ install: ['ai@6.0.347', pinned('zod')] });
  try {
    const specs = 'tests/integrations/ai-sdk/specs';
    cpSync(join(root, specs), join(project.folder, specs), { recursive: true });
    // Version 6 has the same mock model, for its own version of the provider interface.
    const model = 'build/samples/frameworks/ai-sdk-model.js';
    const source = readFileSync(join(root, model), 'utf8');
    project.write({ [model]: source.replaceAll('MockLanguageModelV4', 'MockLanguageModelV3') });
    const args = ['--test-reporter=tap', `${specs}/ai-sdk.spec.mjs`];
    expect(project.output(process.execPath, args)).toMatch(ALL_PASSED);
  } finally {
    project.remove();
  }
});
