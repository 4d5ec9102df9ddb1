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

it('chat.spec.mjs passes', () => {
  const spec = join(__dirname, 'specs/chat.spec.mjs');
  expect(runNode('--test-reporter=tap', spec)).toMatch(ALL_PASSED);
});

it("the tools and their approval fit the SDK's types, and state is checked", () => {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node';
  const usage = join(__dirname, 'specs/usage.mts');
  expect(runNode('node_modules/typescript/bin/tsc', ...flags.split(' '), usage)).toBe('');
});

it('both specs pass on version 6', () => {
  const project = userProject({ install: ['ai@6.0.347', pinned('zod')] });
  try {
    const specs = 'tests/integrations/ai-sdk/specs';
    cpSync(join(root, specs), join(project.folder, specs), { recursive: true });
    // Version 6 has the same mock model, for its own version of the provider interface.
    const model = 'build/samples/frameworks/ai-sdk-model.js';
    const source = readFileSync(join(root, model), 'utf8');
    project.write({ [model]: source.replaceAll('MockLanguageModelV4', 'MockLanguageModelV3') });
    for (const spec of ['ai-sdk.spec.mjs', 'chat.spec.mjs']) {
      const args = ['--test-reporter=tap', `${specs}/${spec}`];
      expect(project.output(process.execPath, args)).toMatch(ALL_PASSED);
    }
  } finally {
    project.remove();
  }
});
